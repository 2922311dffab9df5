import type { JSX } from "preact";
import type { Forecast } from "../data/source";
import { seconds, share, shellWord, signed } from "../format";
import { TIME } from "../model/metrics";
import { treeOf, wholeRun, type Scene } from "../model/scene";
import { flatten, selectionOf, type Node } from "../model/tree";
import { adjust, go, selecting } from "../state";
import { Awaited, useAnswer } from "../ui/answer";
import { roundStep } from "../ui/canvas";
import { Card, Empty, Menu, Note, Stat } from "../ui/parts";

interface Point {
  speedup: number;
  predicted: number;
}

function pointsOf({ measured_s, speedups, predicted_s }: Forecast): Point[] {
  const points = speedups.map((speedup, i) => ({
    speedup: speedup ?? Infinity,
    predicted: predicted_s[i] ?? 0,
  }));
  return [{ speedup: 1, predicted: measured_s }, ...points];
}

function factorText(speedup: number): string {
  return Number.isFinite(speedup) ? `${speedup}×` : "∞";
}

function Curve({ points, chosen }: { points: Point[]; chosen: Point }): JSX.Element {
  const [width, height, left, top, bottom] = [760, 270, 64, 12, 28];
  const most = Math.max(...points.map(({ predicted }) => predicted), 1e-9);
  const step = roundStep(most, 5);
  const x = (point: Point): number =>
    left + (points.indexOf(point) * (width - left - 20)) / (points.length - 1);
  const y = (time: number): number => height - bottom - ((height - top - bottom) * time) / most;
  const line = points.map((point) => `${x(point)},${y(point.predicted)}`).join(" ");
  const ticks = Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => i * step);
  return (
    <svg
      class="curve"
      viewBox={`0 0 ${width} ${height}`}
      role="img"
      aria-label="Run time by speed-up"
    >
      {ticks.map((time) => (
        <g key={time}>
          <line x1={left} x2={width - 20} y1={y(time)} y2={y(time)} />
          <text x={left - 8} y={y(time) + 4} text-anchor="end">
            {seconds(time)}
          </text>
        </g>
      ))}
      <polygon points={`${left},${y(0)} ${line} ${width - 20},${y(0)}`} />
      <polyline points={line} />
      {points.map((point) => (
        <g key={point.speedup} onClick={() => adjust({ speedup: point.speedup })}>
          <circle
            cx={x(point)}
            cy={y(point.predicted)}
            r={point === chosen ? 7 : 4}
            aria-selected={point === chosen}
          />
          <text x={x(point)} y={height - 8} text-anchor="middle">
            {factorText(point.speedup)}
          </text>
        </g>
      ))}
    </svg>
  );
}

function Prediction(props: { scene: Scene; name: string; forecast: Forecast }): JSX.Element {
  const { scene, name, forecast } = props;
  const points = pointsOf(forecast);
  const wanted = Number(scene.state.speedup ?? 2);
  const chosen = points.find(({ speedup }) => speedup >= wanted) ?? { speedup: 1, predicted: 0 };
  const { measured_s, balanced_s } = forecast;
  const change = (time: number): string => {
    const difference = time - measured_s;
    return `${signed(seconds(difference), difference)} (${signed(share(Math.abs(difference) / measured_s), difference)})`;
  };
  const option = Number.isFinite(chosen.speedup)
    ? `--speedup ${shellWord(`${name}=${chosen.speedup}`)}`
    : `--zero ${shellWord(name)}`;
  const premise = Number.isFinite(chosen.speedup)
    ? `were ${chosen.speedup}× as fast`
    : "took no time";
  const isParallel = Math.max(scene.facts.run.ranks, scene.facts.run.workers) > 1;
  return (
    <>
      <div class="stats">
        <Stat label="Now" value={seconds(measured_s)} note="without the cost of measuring" />
        <Stat label="Predicted" value={seconds(chosen.predicted)} note={change(chosen.predicted)} />
        {isParallel && balanced_s !== null && (
          <Stat label="Or spread evenly" value={seconds(balanced_s)} note={change(balanced_s)} />
        )}
        {scene.facts.run.ranks > 1 && (
          <Stat
            label="Or on an ideal network"
            value={seconds(forecast.ideal_network_s)}
            note={change(forecast.ideal_network_s)}
          />
        )}
      </div>
      {forecast.doubts.map((doubt) => (
        <Note key={doubt}>Take care: {doubt}.</Note>
      ))}
      <Card
        title={`If ${name} ${premise}`}
        hint="The run is replayed with the change, so the gain ends where something else becomes the slowest."
      >
        <div class="forecast">
          <Curve points={points} chosen={chosen} />
          <input
            type="range"
            aria-label="Speed-up"
            aria-valuetext={factorText(chosen.speedup)}
            max={points.length - 1}
            value={points.indexOf(chosen)}
            onInput={(event) =>
              adjust({ speedup: points[event.currentTarget.valueAsNumber]?.speedup })
            }
          />
        </div>
        <code class="command">
          parlens whatif {shellWord(scene.source.name)} {option}
        </code>
      </Card>
    </>
  );
}

async function candidatesOf(scene: Scene): Promise<Node[]> {
  const stored = scene.source.limits?.forecasts;
  const isWorthAsking = ({ frame }: Node): boolean =>
    stored?.includes(frame.name) ??
    !(frame.name.startsWith("(") || /^(startup|shutdown)$/.test(frame.kind));
  const rows = flatten(await treeOf(scene, TIME), ({ name }) => name);
  return rows
    .filter(isWorthAsking)
    .sort((a, b) => b.total - a.total)
    .slice(0, 100);
}

export function WhatIf(props: { scene: Scene }): JSX.Element {
  const scene = wholeRun(props.scene);
  const candidates = useAnswer(scene.key, () => candidatesOf(scene));
  const rows = candidates.value ?? [];
  const busiest = rows.toSorted((a, b) => b.self - a.self)[0]?.frame.name;
  const name = scene.state.item ?? scene.facts.findings.find((each) => each.name)?.name ?? busiest;
  const answer = useAnswer(`${scene.key} ${name}`, async () =>
    name === undefined ? null : { name, forecast: await scene.source.forecast(name) },
  );
  const choices = new Map(name === undefined ? [] : [[name, name]]);
  for (const { frame, total } of rows) choices.set(frame.name, `${frame.name} (${seconds(total)})`);
  const choose = (chosen: string): void => {
    const row = rows.find(({ frame }) => frame.name === chosen);
    if (row) go(selecting(selectionOf(row)));
  };
  return (
    <>
      <div class="tools">
        <Menu
          label="Function or call"
          choices={[...choices]}
          value={name ?? ""}
          onChoose={choose}
        />
      </div>
      <div class="page">
        <Awaited answer={answer} source={scene.source}>
          {(value) =>
            value ? (
              <Prediction scene={scene} {...value} />
            ) : (
              !candidates.isLoading && (
                <Empty title="Nothing to change">The run was too short for samples or calls.</Empty>
              )
            )
          }
        </Awaited>
      </div>
    </>
  );
}
