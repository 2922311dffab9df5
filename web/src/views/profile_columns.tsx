import type { JSX } from "preact";
import type { Frame } from "../data/facts";
import { count, seconds, share, shortName, show } from "../format";
import { activityOf } from "../model/activities";
import { TIME, type Metric } from "../model/metrics";
import { callerOf, selectionOf, type Node } from "../model/tree";
import { Bar, Place, Swatch } from "../ui/parts";
import { figure, type Column } from "../ui/table";

export function Name({ frame }: { frame: Frame }): JSX.Element {
  const caller = callerOf(frame);
  return (
    <>
      {frame.name}
      {caller && <span class="hint"> in {shortName(caller, 32)}</span>}
    </>
  );
}

/** `before` indents the rows of a tree, in which callers need no naming. */
export function nameColumn(before?: (row: Node) => JSX.Element): Column<Node> {
  return {
    key: "name",
    label: "Name",
    class: "wide",
    value: (row) => row.frame.name,
    show: (row) => (
      <span title={row.frame.name} class={row.frame.kind}>
        {before?.(row)}
        <Swatch colour={activityOf(row.frame.kind)} />
        {before ? row.frame.name : <Name frame={row.frame} />}
      </span>
    ),
  };
}

export const placeColumn: Column<Node> = {
  key: "place",
  label: "Line",
  meaning: "Where a function is defined, or where an operation is called",
  value: ({ frame }) => `${frame.file ?? "~"} ${String(frame.line).padStart(8, "0")}`,
  show: (row) => row.frame.file && <Place {...selectionOf(row)} />,
};

/** The bar is of a row's own figure or of its total, as a part of `all`. */
export function figureColumns(metric: Metric, all: number, of: "self" | "total"): Column<Node>[] {
  const bar = (row: Node): JSX.Element => {
    const activity = activityOf(row.frame.kind);
    const hasWaiting = of === "total" || activity !== "computing";
    const waiting = hasWaiting ? Math.min(row.waiting, row[of]) : 0;
    const segments = [
      { colour: activity, fraction: (row[of] - waiting) / all },
      { colour: "waiting", fraction: waiting / all },
    ];
    return <Bar segments={segments} />;
  };
  const own = figure<Node>("self", "Self", (row) => row.self, show[metric.unit], "Without callees");
  const whole = figure<Node>(
    "total",
    "Total",
    (row) => row.total,
    show[metric.unit],
    "With callees",
  );
  return [
    of === "self" ? own : whole,
    figure("share", "Share", (row) => row[of] / all, share),
    { key: "bar", label: "", class: "picture", show: bar },
    of === "self" ? whole : own,
    ...(metric === TIME
      ? [
          figure<Node>("waiting", "Waiting", (row) => row.waiting, seconds, "A part of the total"),
          figure<Node>("calls", "Calls", (row) => row.calls, count, "None for what was sampled"),
        ]
      : []),
  ];
}
