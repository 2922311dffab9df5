// A number over the visits.
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { count } from "../format";
import { adjust } from "../state";
import { roundStep, useSize } from "../ui/canvas";
import { Card, Menu } from "../ui/parts";
import { tip } from "../ui/tooltip";
import { figure, pace, type Desk } from "./desk";
import type { Series } from "./job";
import { usePolled } from "./polling";

const HEIGHT = 170;
const MARGIN = { left: 64, right: 14, top: 8, bottom: 20 };

function ticks(least: number, most: number, parts: number, smallest = 0): number[] {
  const step = Math.max(roundStep(most - least, parts), smallest);
  const first = Math.ceil(least / step);
  const length = Math.min(Math.floor(most / step) - first + 1, 2 * parts);
  return Array.from({ length }, (_, i) => (first + i) * step);
}

function Curve({ series, width }: { series: Series; width: number }): JSX.Element {
  const { visits, values } = series;
  const known = values.filter((value) => value !== null);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
  const room = (high - low || Math.abs(high) || 1) * 0.05;
  const first = visits[0] ?? 0;
  const last = Math.max(visits.at(-1) ?? 0, first + 1);
  const x = (visit: number): number =>
    MARGIN.left + ((visit - first) / (last - first)) * (width - MARGIN.left - MARGIN.right);
  const y = (value: number): number =>
    MARGIN.top +
    ((high + room - value) / (high - low + 2 * room)) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const path = values.map((value, i) =>
    value === null
      ? ""
      : `${typeof values[i - 1] === "number" ? "L" : "M"}${x(visits[i] ?? 0)},${y(value)}h0`,
  );
  const nearest = ({ offsetX }: MouseEvent): string => {
    const found = visits.findIndex((visit) => x(visit) >= offsetX);
    return `${figure(values.at(found) ?? NaN, 9)} at visit ${count(visits.at(found) ?? 0)}`;
  };
  return (
    <svg
      class="curve"
      width={width}
      height={HEIGHT}
      role="img"
      data-points={visits.length}
      {...tip(nearest)}
    >
      {ticks(low - room, high + room, 4).map((value) => (
        <g key={value} transform={`translate(0 ${y(value)})`}>
          <line x1={MARGIN.left} x2={width - MARGIN.right} />
          <text x={MARGIN.left - 6} y="4" text-anchor="end">
            {figure(value)}
          </text>
        </g>
      ))}
      {ticks(first, last, 5, 1).map((visit) => (
        <text key={visit} x={x(visit)} y={HEIGHT - 4} text-anchor="middle">
          {count(visit)}
        </text>
      ))}
      <path d={path.join("")} />
    </svg>
  );
}

export function Plot({ desk }: { desk: Desk }): JSX.Element {
  const { series: names } = desk.now;
  const name = names.find((each) => each === desk.state.plot) ?? names[0] ?? "";
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const ask = (): Promise<Series> => desk.job.ask("history", { name, rank: desk.rank });
  const { value } = usePolled(`${desk.key} ${name}`, ask, name ? pace(desk, 500) : undefined);
  const hint = name
    ? `On rank ${value?.rank ?? 0}, over the visits.`
    : "Press Plot beside a number, or use track() or record() in a script.";
  return (
    <Card title={name || "Plot"} hint={hint}>
      {names.length > 1 && (
        <Menu
          label="Number"
          choices={names.map((each) => [each, each])}
          value={name}
          onChoose={(plot) => adjust({ plot })}
        />
      )}
      <div ref={frame}>
        {value?.visits.length && width ? <Curve series={value} width={width} /> : null}
      </div>
    </Card>
  );
}
