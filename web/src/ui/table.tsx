import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format";
import { adjust } from "../state";

export interface Column<Row> {
  key: string;
  label: string;
  meaning?: string;
  /** "wide" takes the room that is left, and "number" sorts with the largest first. */
  class?: "number" | "wide" | "picture";
  show: (row: Row) => ComponentChildren;
  value?: (row: Row) => number | string;
}

/** `sort` is a column's key, after "-" for the other direction. */
export function comparer<Row>(columns: Column<Row>[], sort: string): (a: Row, b: Row) => number {
  const value = columns.find(({ key }) => key === sort.replace(/^-/, ""))?.value ?? (() => 0);
  return (a, b) => {
    const [left, right] = [value(a), value(b)];
    const order = typeof left === "string" ? left.localeCompare(`${right}`) : Number(right) - left;
    return sort.startsWith("-") ? -order : order;
  };
}

function Heading<Row>({ column, sort }: { column: Column<Row>; sort?: string }): JSX.Element {
  const { key, label, meaning } = column;
  const isSorted = sort === key || sort === `-${key}`;
  const falls = (sort === key) === (column.class === "number");
  return (
    <th
      class={column.class}
      title={meaning}
      aria-sort={isSorted ? (falls ? "descending" : "ascending") : undefined}
    >
      {sort && column.value ? (
        <button onClick={() => adjust({ sort: sort === key ? `-${key}` : key })}>{label}</button>
      ) : (
        label
      )}
    </th>
  );
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const row = event.currentTarget;
  const targets: Record<string, Element | null> = {
    ArrowDown: row.nextElementSibling,
    ArrowUp: row.previousElementSibling,
    Enter: event.target === row ? row : null,
  };
  const target = targets[event.key];
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.focus();
  target.click();
}

/** The rows are in their order already. With `sort`, the headings change that. A column that is
 * empty is left out. */
export function Table<Row>(props: {
  columns: Column<Row>[];
  rows: Row[];
  sort?: string;
  most?: number;
  isChosen?: (row: Row) => boolean;
  onChoose?: (row: Row) => void;
}): JSX.Element {
  const { rows, onChoose } = props;
  const [most, setMost] = useState(props.most ?? 200);
  const shown = rows.slice(0, most);
  const columns = props.columns.filter(({ show }) => shown.some(show));
  return (
    <>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading key={column.key} column={column} sort={props.sort} />
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, i) => (
            <tr
              key={i}
              tabIndex={onChoose && (i ? -1 : 0)}
              aria-selected={props.isChosen?.(row)}
              onClick={() => onChoose?.(row)}
              onKeyDown={moveFocus}
            >
              {columns.map((column) => (
                <td key={column.key} class={column.class} data-column={column.key}>
                  {column.show(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > most && (
        <button class="more" onClick={() => setMost(most * 4)}>
          Show more of {count(rows.length)}
        </button>
      )}
    </>
  );
}

export function figure<Row>(
  key: string,
  label: string,
  value: (row: Row) => number | null,
  show: (value: number) => string,
  meaning?: string,
): Column<Row> {
  const text = (row: Row): string => (value(row) ? show(value(row) ?? 0) : "");
  return { key, label, meaning, class: "number", value: (row) => value(row) ?? 0, show: text };
}
