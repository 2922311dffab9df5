// The advisor's call tree and histogram, beside the timeline of an ordinary run.
import type { JSX } from "preact";
import type { AdviceBin, AdviceNode } from "../data/facts";
import { count, seconds, share } from "../format";
import { colourOf } from "../model/activities";
import type { Scene } from "../model/scene";
import { adjust, select } from "../state";
import { Timeline } from "../timeline/timeline";
import { Card, Menu, Place, Stat } from "../ui/parts";
import { figure, Table, type Column } from "../ui/table";
import { tip } from "../ui/tooltip";

const CORES = ["2", "4", "8", "16", "32", "64", "128", "256"];
const DEEPEST_INDENT = 20;

function rounded(value: number): string {
  return value < 100 ? value.toFixed(1) : count(Math.round(value));
}

/** On a logarithmic scale, since parallelism spans powers of ten. */
function Histogram({ bins, cores }: { bins: AdviceBin[]; cores: number }): JSX.Element {
  const most = Math.max(2 * cores, ...bins.map((bin) => bin.parallelism));
  const heightOf = (value: number): number => Math.log1p(value) / Math.log1p(most);
  const line = 1 - heightOf(cores);
  return (
    <Card
      title="Parallelism over time"
      hint={`Operations that could run at once, up to ${rounded(most)}, on a logarithmic scale. The line is at ${cores}.`}
    >
      <svg class="histogram" viewBox={`0 0 ${bins.length} 1`} preserveAspectRatio="none">
        {bins.map(({ step, parallelism }, i) => (
          <rect
            key={i}
            x={i}
            y={1 - heightOf(parallelism)}
            width={1}
            height={heightOf(parallelism)}
            style={{ fill: colourOf(parallelism < cores ? "waiting" : "computing") }}
            {...tip(() => `${rounded(parallelism)} at step ${count(step)}`)}
          />
        ))}
        <line x1={0} x2={bins.length} y1={line} y2={line} />
      </svg>
    </Card>
  );
}

/** The nodes under the program, each before its children, with their depths. */
function inTreeOrder(nodes: AdviceNode[]): Map<AdviceNode, number> {
  const children = new Map<number | null, AdviceNode[]>();
  for (const node of nodes) children.set(node.parent, [...(children.get(node.parent) ?? []), node]);
  const depths = new Map<AdviceNode, number>();
  const visit = (id: number, depth: number): void => {
    for (const child of children.get(id) ?? []) {
      depths.set(child, depth);
      visit(child.id, depth + 1);
    }
  };
  visit(0, 0);
  return depths;
}

function CallTree({ scene, gains }: { scene: Scene; gains: Map<number, number> }): JSX.Element {
  const depths = inTreeOrder(scene.facts.advice);
  const describe = (node: AdviceNode): JSX.Element => (
    <div style={{ marginLeft: `${14 * Math.min(depths.get(node) ?? 0, DEEPEST_INDENT)}px` }}>
      {node.kind === "loop" ? "loop" : node.name} <Place {...node} />{" "}
      {node.verdict && <span class={`verdict ${node.verdict}`}>{node.verdict}</span>}
      {node.advice && <div class={`counsel ${node.verdict}`}>{node.advice}</div>}
    </div>
  );
  const columns: Column<AdviceNode>[] = [
    figure("share", "Share", (node) => node.share, share),
    figure("time", "Time", (node) => node.time_s, seconds),
    figure("parallelism", "Parallelism", (node) => node.parallelism, rounded, "Work / span"),
    figure("gain", "Saves", (node) => gains.get(node.id) ?? null, share, "Of the whole run"),
    { key: "name", label: "Routine or loop", class: "wide", show: describe },
  ];
  return (
    <Card title="Routines and loops" hint="All verdicts are true for this input only.">
      <Table
        columns={columns}
        rows={[...depths.keys()]}
        onChoose={({ name, file, line }) => select({ name, file, line })}
      />
    </Card>
  );
}

export function Advice({ scene, measured }: { scene: Scene; measured?: Scene }): JSX.Element {
  const { advice, advice_bins, advice_gains, notices } = scene.facts;
  const cores = CORES.find((each) => each === scene.state.cores) ?? "8";
  const chosen = advice_gains.filter((each) => each.cores === Number(cores));
  const gain = chosen.reduce((sum, each) => sum + each.gain, 0);
  const whole = advice.find(({ id }) => id === 0);
  return (
    <>
      <div class="pane advice">
        <div class="tools">
          <Menu
            label="Cores"
            choices={CORES.map((each) => [each, each])}
            value={cores}
            onChoose={(value) => adjust({ cores: value })}
          />
          {!measured && (
            <span class="hint">
              Shares are of work. For real times, view an ordinary run together with this one.
            </span>
          )}
        </div>
        <div class="page">
          <div class="stats">
            <Stat label="Predicted speed-up" value={(1 / (1 - gain)).toFixed(2)} />
            <Stat label="Parallelism" value={rounded(whole?.parallelism ?? 0)} />
            <Stat label="Work" value={count(whole?.work ?? 0)} />
            <Stat label="Span" value={count(whole?.span ?? 0)} />
          </div>
          {notices.map(({ name, detail }) => (
            <p key={name} class="note">
              {detail}
            </p>
          ))}
          <Histogram bins={advice_bins} cores={Number(cores)} />
          <CallTree scene={scene} gains={new Map(chosen.map(({ id, gain }) => [id, gain]))} />
        </div>
      </div>
      {measured && (
        <div class="pane timeline">
          <h2 class="pane-title">The measured run</h2>
          <Timeline scene={measured} />
        </div>
      )}
    </>
  );
}
