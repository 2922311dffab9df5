// The views that the user gave with --metrics.
import type { JSX } from "preact";
import type { Facts, Value } from "../data/facts";
import { bytes, count, seconds, share, words } from "../format";
import { Card } from "../ui/parts";
import { Table, type Column } from "../ui/table";

const MOST_ROWS = 500;
const UNITS: Record<string, (value: number) => string> = {
  _s: seconds,
  _b: bytes,
  _p: share,
  _n: count,
};

function plain(value: number): string {
  return `${Number.isInteger(value) ? value : Number(value.toPrecision(6))}`;
}

function columnOf(name: string, index: number, rows: Value[][]): Column<Value[]> {
  const unit = UNITS[name.slice(-2)];
  return {
    key: name,
    label: words(unit ? name.slice(0, -2) : name),
    class: rows.some((row) => typeof row[index] === "string") ? undefined : "number",
    show: (row) => {
      const value = row[index];
      return typeof value === "number" ? (unit ?? plain)(value) : value;
    },
  };
}

export function OwnMetrics({ facts }: { facts: Facts }): JSX.Element {
  return (
    <>
      {facts.metrics.map(({ name, columns, rows }) => (
        <Card
          key={name}
          title={name}
          hint={
            rows.length > MOST_ROWS
              ? `The first ${MOST_ROWS} rows of your metric; parlens report has all.`
              : `Your own metric${rows.length ? "" : ", which has no rows"}.`
          }
        >
          <Table<Value[]>
            rows={rows.slice(0, MOST_ROWS)}
            most={12}
            columns={columns.map((column, index) => columnOf(column, index, rows))}
          />
        </Card>
      ))}
    </>
  );
}
