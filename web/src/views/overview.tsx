import type { JSX } from "preact";
import { amount, type Cell } from "../data/cube";
import type { Facts, Frame } from "../data/facts";
import { count, plural, seconds, share, words } from "../format";
import { timeIn, WORKING } from "../model/activities";
import { TIME } from "../model/metrics";
import { cubeOf, treeOf, wholeRun, type Scene } from "../model/scene";
import { frameKey, selectionOf, type Node, type Tree } from "../model/tree";
import { select } from "../state";
import { Awaited, useAnswer } from "../ui/answer";
import { Bar, Card, Link, Note, Place, Stat, Swatch } from "../ui/parts";
import { figure, Table } from "../ui/table";
import { Findings } from "./findings";
import { OwnMetrics } from "./own_metrics";
import { Name, nameColumn, placeColumn } from "./profile_columns";

const FACTORS: [name: string, label: string, loss: string][] = [
  ["load_balance", "Load balance", "lost because some have more work than others"],
  ["serialisation", "Serialisation", "lost because they work in turn"],
  ["transfer", "Transfer", "lost to moving data"],
  ["process", "Between processes", "lost in calls to other ranks"],
  ["thread", "Between threads", "lost within ranks"],
];

export function efficiencyOf(facts: Facts, name: string): number | undefined {
  return facts.efficiency.find((row) => row.name === name)?.value ?? undefined;
}

export function Breakdown({ cell }: { cell?: Cell }): JSX.Element {
  const all = WORKING.reduce((sum, { key }) => sum + timeIn(cell, key), 0);
  const segments = WORKING.map(({ key, label }) => {
    const fraction = timeIn(cell, key) / all;
    return { colour: key, fraction, tip: `${label} ${share(fraction)}` };
  });
  return <Bar class="large" segments={segments} />;
}

function TimeCard({ scene }: { scene: Scene }): JSX.Element {
  const answer = useAnswer(scene.key, () => cubeOf(scene, { name: "threads", by: [] }));
  const { measured_ranks, stuck_s } = scene.facts.run;
  const body = (cell?: Cell): JSX.Element => {
    const all = WORKING.reduce((sum, { key }) => sum + timeIn(cell, key), 0);
    const startup = amount(cell, "startup_s") / measured_ranks;
    const switched = amount(cell, "switched_out_s") / all;
    return (
      <>
        <Breakdown cell={cell} />
        <dl class="factors">
          {WORKING.filter(({ key }, i) => !i || timeIn(cell, key) >= all / 1000).map((activity) => (
            <div key={activity.key} data-activity={activity.key}>
              <dt>
                <Swatch colour={activity.key} />
                {activity.label}
              </dt>
              <dd class="number">{share(timeIn(cell, activity.key) / all)}</dd>
              <dd class="hint">{activity.meaning}</dd>
            </div>
          ))}
        </dl>
        <p class="hint">
          {startup > 0 && `Not counted: ${seconds(startup)} a rank to start and end the runtime. `}
          {switched >= 0.01 &&
            `Counted in the above: ${share(switched)} ready but without a core. `}
          {stuck_s > all / 100 && `Calls that had not returned count as transferring.`}
        </p>
      </>
    );
  };
  return (
    <Card title="Where the time goes">
      <Awaited answer={answer} source={scene.source}>
        {(cube) => body(cube.cells[0])}
      </Awaited>
    </Card>
  );
}

function EfficiencyCard({ facts }: { facts: Facts }): JSX.Element | null {
  const parallel = efficiencyOf(facts, "parallel");
  if (parallel === undefined || Math.max(facts.run.ranks, facts.run.workers) < 2) return null;
  return (
    <Card
      title="Parallel efficiency"
      hint={`The cores do useful work ${share(parallel)} of the time: the product of these three.`}
    >
      <dl class="factors">
        {FACTORS.map(([name, label, loss]) => {
          const value = efficiencyOf(facts, name);
          return (
            value !== undefined && (
              <div key={name} data-factor={name}>
                <dt>{label}</dt>
                <dd class="number">{value.toFixed(2)}</dd>
                <dd class="hint">
                  <Bar
                    segments={[
                      { colour: "computing", fraction: value },
                      { colour: "waiting", fraction: 1 - value },
                    ]}
                  />
                  {share(1 - value)} {loss}
                </dd>
              </div>
            )
          );
        })}
      </dl>
    </Card>
  );
}

interface Wait {
  frame: Frame;
  pattern: string;
  seconds: number;
}

async function waitsOf(scene: Scene): Promise<Wait[]> {
  const [{ paths }, { cells }] = await Promise.all([
    scene.source.trees(),
    cubeOf(scene, { name: "waits", by: ["path_id", "pattern"] }),
  ]);
  const frames = new Map(paths.map((frame) => [frame.id, frame]));
  const waits = new Map<string, Wait>();
  for (const cell of cells) {
    const frame = frames.get(amount(cell, "path_id"));
    if (!frame) continue;
    const key = `${frameKey(frame)} ${cell.pattern}`;
    const wait = waits.get(key) ?? { frame, pattern: words(`${cell.pattern}`), seconds: 0 };
    wait.seconds += amount(cell, "wait_s");
    waits.set(key, wait);
  }
  return [...waits.values()].sort((a, b) => b.seconds - a.seconds).slice(0, 6);
}

function WaitsCard({ scene }: { scene: Scene }): JSX.Element | null {
  const { value: waits } = useAnswer(scene.key, () => waitsOf(scene));
  if (!waits?.length) return null;
  return (
    <Card title="Longest waits" hint="Summed over ranks and threads.">
      <Table<Wait>
        rows={waits}
        onChoose={(wait) => select(selectionOf(wait))}
        columns={[
          figure("wait", "Waiting", (wait) => wait.seconds, seconds),
          { key: "name", label: "In", class: "wide", show: (wait) => <Name frame={wait.frame} /> },
          { key: "pattern", label: "Why", show: (wait) => wait.pattern },
          {
            key: "place",
            label: "Line",
            show: (wait) => wait.frame.file && <Place {...selectionOf(wait)} />,
          },
        ]}
      />
    </Card>
  );
}

/** A library's time counts for the nearest caller that has a source file, if any has. */
function ownFunctions(tree: Tree): Node[] {
  const rows = new Map<string, Node>();
  for (const node of tree.nodes.values()) {
    if (node.frame.kind !== "function" || !node.self) continue;
    let owner: Node | undefined = node;
    while (owner && !owner.frame.file) owner = owner.parent;
    owner ??= node;
    const self = node.self + (rows.get(frameKey(owner.frame))?.self ?? 0);
    rows.set(frameKey(owner.frame), { ...owner, self });
  }
  return [...rows.values()];
}

function FunctionsCard({ scene }: { scene: Scene }): JSX.Element | null {
  const { value: tree } = useAnswer(scene.key, () => treeOf(scene, TIME));
  const rows = tree ? ownFunctions(tree) : [];
  if (!tree || !rows.length) return null;
  return (
    <Card title="Busiest functions" hint="With the libraries that they call, summed over ranks.">
      <Table<Node>
        rows={rows.sort((a, b) => b.self - a.self).slice(0, 6)}
        onChoose={(row) => select(selectionOf(row))}
        columns={[figure("self", "Time", (row) => row.self, seconds), nameColumn(), placeColumn]}
      />
    </Card>
  );
}

export function Overview(props: { scene: Scene }): JSX.Element {
  const scene = wholeRun(props.scene);
  const { run, problems, notices } = scene.facts;
  const parallel = efficiencyOf(scene.facts, "parallel");
  const error = problems.find(({ severity }) => severity === "error");
  const threads = run.workers > run.measured_ranks ? `${count(run.workers)} threads, ` : "";
  return (
    <div class="page">
      {error && (
        <p class="alarm">
          {error.title}. <Link to={{ view: "problems" }}>See the problems</Link>
        </p>
      )}
      <div class="stats">
        <Stat
          label="Run time"
          value={seconds(run.wall_s - run.stopped_s)}
          note={
            plural(run.calls, "call") +
            (run.stopped_s ? `; stopped for ${seconds(run.stopped_s)} more` : "")
          }
        />
        <Stat label="Ranks" value={count(run.ranks)} note={threads + plural(run.hosts, "host")} />
        {parallel !== undefined && Math.max(run.ranks, run.workers) > 1 && (
          <Stat label="Parallel efficiency" value={parallel.toFixed(2)} note="1.00 is ideal" />
        )}
        <Stat
          label="Measuring cost"
          value={share(run.overhead_s / (run.wall_s - run.stopped_s))}
          note="taken out of the figures"
        />
      </div>
      <div class="columns">
        <div>
          <Findings scene={scene} />
          <OwnMetrics facts={scene.facts} />
          <WaitsCard scene={scene} />
          {notices.map(({ name, detail }) => (
            <Note key={name}>{detail.replace(/^./, (first) => first.toUpperCase())}.</Note>
          ))}
          {!run.has_lines && <Note>Build the program with -g to get source lines.</Note>}
        </div>
        <div>
          <TimeCard scene={scene} />
          <EfficiencyCard facts={scene.facts} />
          <FunctionsCard scene={scene} />
        </div>
      </div>
    </div>
  );
}
