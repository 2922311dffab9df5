// An array of the job, or a snapshot of one.
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { count } from "../format";
import { adjust, go } from "../state";
import { Card, Empty, Menu, Note, Switch, type Choices } from "../ui/parts";
import { figure, isThere, pace, type Desk } from "./desk";
import { Editor } from "./editor";
import { Grid, spanOf, subscriptsOf, withSubscripts, type Span } from "./grid";
import { HeatMap } from "./heat_map";
import type { Extent, Field, Snapshot, Variable } from "./job";
import { usePolled } from "./polling";

const MOST_CELLS_ACROSS = 512;
/** A moving picture gets half as many while frames take longer than this, as through a tunnel. */
const SLOW_FRAME_MS = 60;
const TABLE_SIDE = 24;
const FRAME_MS = 40;

type Look = "heat" | "table" | "owners";

/** A table shows a corner, and a picture the middle plane of what has more than two dimensions. */
function usualPart(extent: Extent, look: Look): string {
  const open = extent.axes.flatMap(({ is_fixed }, i) => (is_fixed ? [] : [i]));
  if (open.length <= 2 && look !== "table") return "";
  const kept = extent.is_fortran ? open.slice(0, 2) : open.slice(-2);
  const parts = extent.axes.map((axis, i): Span | number => {
    if (!kept.includes(i)) return axis.first + Math.floor(axis.count / 2);
    return spanOf(look === "table" ? { ...axis, count: Math.min(axis.count, TABLE_SIDE) } : axis);
  });
  return subscriptsOf(extent, parts);
}

function Numbers(props: {
  grid: Grid;
  onSet?: (subscripts: string, value: string) => void;
}): JSX.Element {
  const { grid, onSet } = props;
  const label = (direction: 0 | 1, cell: number): string => {
    const [first, last] = grid.span(direction, cell) ?? [];
    return first === last ? `${first ?? ""}` : `${first}–${last}`;
  };
  const cell = (row: number, column: number): JSX.Element | string => {
    const subscripts = grid.subscripts([row, row], [column, column]);
    const value = figure(grid.at(row, column));
    return onSet && grid.isExact ? (
      <Editor
        label={subscripts}
        value={value}
        onEnter={(typed) => typed !== value && onSet(subscripts, typed)}
      />
    ) : (
      value
    );
  };
  const [rows, columns] = [grid.rows, grid.columns].map((length) => [...Array(length).keys()]);
  return (
    <div class="numbers">
      <table>
        <thead>
          <tr>
            <th />
            {columns?.map((column) => (
              <th key={column} class="number">
                {label(1, column)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows?.map((row) => (
            <tr key={row}>
              <th class="number">{label(0, row)}</th>
              {columns?.map((column) => (
                <td key={column} class="number code">
                  {cell(row, column)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Moments(props: { kept: Snapshot[]; shown?: Snapshot; isLive: boolean }): JSX.Element {
  const { kept, shown, isLive } = props;
  return (
    <label class="field">
      <span>Snapshots</span>
      <input
        type="range"
        aria-label="Snapshot"
        max={kept.length - (isLive ? 0 : 1)}
        value={shown ? kept.indexOf(shown) : kept.length}
        onInput={(event) => adjust({ at: kept[Number(event.currentTarget.value)]?.visit })}
      />
      {shown ? `visit ${count(shown.visit)}` : "now"}
    </label>
  );
}

interface Shown {
  field: Field;
  look: Look;
  subscripts: string;
}

function Viewing(props: {
  desk: Desk;
  name: string;
  choices: Choices;
  variable?: Variable;
}): JSX.Element {
  const { desk, name, variable } = props;
  const { state, job } = desk;
  const kept = desk.now.snapshots.filter(({ array }) => array === name);
  const isLive = isThere(desk) && variable !== undefined;
  const snapshot =
    kept.find(({ visit }) => `${visit}` === state.at) ?? (isLive ? undefined : kept.at(-1));
  const looks: [Look, string][] = [
    ["heat", "Heat map"],
    ["table", "Table"],
  ];
  if (variable?.is_distributed && !snapshot) looks.push(["owners", "Owners"]);
  const look = looks.find(([each]) => each === state.look)?.[0] ?? "heat";
  const rank = (snapshot ?? variable?.is_distributed) ? undefined : desk.rank;
  const source = snapshot?.name ?? name;
  // A name that ends in a range of its own cannot take another.
  const isSlice = !snapshot && /:[^[(]*[\])]$/.test(name);

  const extent = usePolled(JSON.stringify([source, rank, variable?.shape]), async () => ({
    ...(await job.ask<Extent>("describe", { name: source, rank })),
    source,
  }));
  const frameMs = useRef(0);
  const whole = extent.value?.source === source ? extent.value : undefined;
  const ask = async (): Promise<Shown | undefined> => {
    if (!whole) return undefined;
    const subscripts = isSlice ? "" : (state.part ?? usualPart(whole, look));
    const form = {
      name: withSubscripts(source, whole, subscripts),
      rank,
      method: look === "owners" ? "owner" : "mean",
    };
    const start = performance.now();
    const isDraft = desk.now.state === "running" && !snapshot && frameMs.current > SLOW_FRAME_MS;
    const size = look === "table" ? TABLE_SIDE : MOST_CELLS_ACROSS / (isDraft ? 2 : 1);
    const field = await job.field({ ...form, size });
    frameMs.current += ((performance.now() - start) * (isDraft ? 2 : 1) - frameMs.current) / 4;
    return { field, look, subscripts };
  };
  const every =
    snapshot || look === "owners" ? undefined : pace(desk, look === "table" ? 500 : FRAME_MS);
  const shown = usePolled(JSON.stringify([desk.key, whole, state.part, look]), ask, every);
  const grid = shown.value && new Grid(shown.value.field);
  const error = extent.error ?? shown.error;
  const set = (subscripts: string, value: string): void => {
    if (whole) desk.act("set", { name: withSubscripts(name, whole, subscripts), value, rank });
  };
  const size = whole?.axes
    .filter(({ is_fixed }) => !is_fixed)
    .map((axis) => count(axis.count))
    .join(" × ");
  const place = snapshot
    ? "in a snapshot"
    : rank === undefined
      ? "on all ranks"
      : `on rank ${rank}`;
  return (
    <Card
      title={name}
      hint={grid && `${size} elements ${place}, at visit ${count(grid.field.visit)}.`}
    >
      <div class="controls">
        {props.choices.length > 1 && (
          <Menu
            label="Array"
            choices={props.choices}
            value={name}
            onChoose={(array) => go({ array, part: null, at: null })}
          />
        )}
        <Switch
          label="Look"
          choices={looks}
          value={look}
          onChoose={(chosen) => adjust({ look: chosen })}
        />
        {!isSlice && (
          <label class="field">
            <span>Part</span>
            <Editor
              label="Part"
              placeholder="all"
              value={state.part ?? shown.value?.subscripts ?? ""}
              onEnter={(part) => go({ part })}
            />
          </label>
        )}
        {isLive && rank === undefined && (
          <button onClick={() => desk.act("snapshot", { name })}>Snapshot</button>
        )}
        {isLive && (
          <button
            onClick={() =>
              desk.act("watch", { name }, `Watching ${name}: the job stops when it has a NaN.`)
            }
          >
            Stop at NaN
          </button>
        )}
        {kept.length > 0 && <Moments kept={kept} shown={snapshot} isLive={isLive} />}
      </div>
      {error !== undefined && <Empty title="This cannot be shown">{error}</Empty>}
      {grid && shown.value?.look === "table" && !grid.isExact && (
        <Note>Each cell is a mean. Choose a smaller part to see single elements.</Note>
      )}
      {grid &&
        (shown.value?.look === "table" ? (
          <Numbers grid={grid} onSet={snapshot || isSlice ? undefined : set} />
        ) : (
          <HeatMap
            name={isSlice ? name.replace(/[[(][^[(]*$/, "") : name}
            grid={grid}
            showsOwners={shown.value?.look === "owners"}
            theme={state.theme}
            onZoom={(part) => go({ part })}
          />
        ))}
    </Card>
  );
}

export function ArrayCard({ desk, variables }: { desk: Desk; variables: Variable[] }): JSX.Element {
  const arrays = variables.filter(({ shape }) => shape?.length && !shape.includes(0));
  const sizeOf = ({ shape = [], is_distributed }: Variable): number =>
    is_distributed ? Number.MAX_VALUE : shape.reduce((all, length) => all * length, 1);
  const live = arrays.toSorted((a, b) => sizeOf(b) - sizeOf(a)).map(({ name }) => name);
  const names = [...new Set([...live, ...desk.now.snapshots.map(({ array }) => array)])];
  const name = names.find((each) => each === desk.state.array) ?? names[0];
  if (name === undefined)
    return (
      <Card title="Array">
        {isThere(desk) ? (
          <Empty title="No array is in sight">
            Add a name such as p[0:100] under Variables. To see the parts of all ranks as one, use
            distribute() in parlens steer, or parlens_axis in the program.
          </Empty>
        ) : (
          <Empty title="No snapshots">
            Those that are taken while a job runs can be browsed here after it.
          </Empty>
        )}
      </Card>
    );
  const variable = arrays.find((each) => each.name === name);
  return (
    <Viewing
      key={name}
      desk={desk}
      name={name}
      choices={names.map((each) => [each, each])}
      variable={variable}
    />
  );
}
