// Several runs in one table. The first is the one that the others are set against.
import type { JSX } from "preact";
import type { Cell } from "../data/cube";
import { count, seconds, share, signed } from "../format";
import { WORKING } from "../model/activities";
import { TIME } from "../model/metrics";
import { cubeOf, treeOf, wholeRun, type Scene } from "../model/scene";
import { flatten, selectionOf, type Node } from "../model/tree";
import { select } from "../state";
import { Awaited, useAnswer } from "../ui/answer";
import { Card, Legend } from "../ui/parts";
import { comparer, figure, Table, type Column } from "../ui/table";
import { Breakdown, efficiencyOf } from "./overview";

interface Run {
  scene: Scene;
  label: string;
  threads?: Cell;
  functions: Map<string, Node>;
}

async function load(scene: Scene, label: string): Promise<Run> {
  const [tree, { cells }] = await Promise.all([
    treeOf(scene, TIME),
    cubeOf(scene, { name: "threads", by: [] }),
  ]);
  const rows = flatten(tree, ({ name }) => name).filter((row) => row.self > 0);
  return {
    scene,
    label,
    threads: cells[0],
    functions: new Map(rows.map((row) => [row.frame.name, row])),
  };
}

function lengthOf({ scene }: Run): number {
  return scene.facts.run.wall_s - scene.facts.run.overhead_s - scene.facts.run.stopped_s;
}

function Runs({ runs, base }: { runs: Run[]; base: Run }): JSX.Element {
  const change = (value: number): string => signed(share(Math.abs(value)), value);
  const columns: Column<Run>[] = [
    { key: "run", label: "Run", show: ({ label }) => label },
    figure("ranks", "Ranks", ({ scene }) => scene.facts.run.ranks, count),
    figure("time", "Time", lengthOf, seconds, "Without the cost of measuring"),
    figure("change", "Change", (run) => lengthOf(run) / lengthOf(base) - 1, change),
    figure(
      "efficiency",
      "Efficiency",
      ({ scene }) => efficiencyOf(scene.facts, "parallel") ?? null,
      (value) => value.toFixed(2),
    ),
    {
      key: "breakdown",
      label: "Where the time goes",
      class: "wide",
      show: (run) => <Breakdown cell={run.threads} />,
    },
  ];
  return (
    <Card title="Runs">
      <Table columns={columns} rows={runs} />
      <Legend of={WORKING} />
    </Card>
  );
}

function Functions({ runs, base }: { runs: Run[]; base: Run }): JSX.Element {
  const timeOf = (run: Run, name: string): number =>
    (run.functions.get(name)?.self ?? 0) / run.scene.facts.run.measured_ranks;
  const differences = (run: Run, i: number): Column<string> => {
    const difference = (name: string): number => timeOf(run, name) - timeOf(base, name);
    const column = figure(`change${i}`, "Change", difference, (value) =>
      signed(seconds(value), value),
    );
    return { ...column, value: (name) => Math.abs(difference(name)) };
  };
  const columns: Column<string>[] = [
    ...runs.flatMap((run, i) => [
      figure<string>(`run${i}`, run.label, (name) => timeOf(run, name), seconds),
      ...(i ? [differences(run, i)] : []),
    ]),
    { key: "name", label: "Name", class: "wide", value: (name) => name, show: (name) => name },
  ];
  const { state } = base.scene;
  const sort = state.sort ?? "change1";
  const names = [...new Set(runs.flatMap((run) => [...run.functions.keys()]))];
  const choose = (name: string): void => {
    const row = runs.find((run) => run.functions.has(name))?.functions.get(name);
    if (row) select(selectionOf(row));
  };
  return (
    <Card
      title="Functions and calls"
      hint={`Their own time on the mean rank, and its change from ${base.label}. One run a side cannot tell a change from noise.`}
    >
      <Table
        columns={columns}
        rows={names.sort(comparer(columns, sort))}
        sort={sort}
        most={40}
        isChosen={(name) => name === state.item}
        onChoose={choose}
      />
    </Card>
  );
}

export function Compare(props: { scenes: Scene[]; labels: string[] }): JSX.Element | null {
  const scenes = props.scenes.map(wholeRun);
  const answer = useAnswer(scenes.map(({ key }) => key).join(), () =>
    Promise.all(scenes.map((scene, i) => load(scene, props.labels[i] ?? ""))),
  );
  const [first] = scenes;
  if (!first) return null;
  return (
    <div class="page">
      <Awaited answer={answer} source={first.source}>
        {(loaded) => {
          const runs = loaded.map((run, i) => ({ ...run, scene: scenes[i] ?? run.scene }));
          return (
            runs[0] && (
              <>
                <Runs runs={runs} base={runs[0]} />
                <Functions runs={runs} base={runs[0]} />
              </>
            )
          );
        }}
      </Awaited>
    </div>
  );
}
