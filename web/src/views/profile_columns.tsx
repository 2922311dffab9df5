import type { JSX } from "preact";
import { count, seconds, share, show } from "../format";
import { activityOf } from "../model/activities";
import { TIME, type Metric } from "../model/metrics";
import { selectionOf, type Node } from "../model/tree";
import { Bar, Place, Swatch } from "../ui/parts";
import { figure, type Column } from "../ui/table";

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
        {row.frame.name}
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
