// The stacks of all threads as one tree of rank sets. The rarest branch comes first.
import type { JSX } from "preact";
import type { Frame, Stand } from "../data/facts";
import { union } from "../data/ranges";
import { listed, seconds, words } from "../format";
import type { Scene } from "../model/scene";
import { Awaited, useAnswer } from "../ui/answer";
import { Card, Place } from "../ui/parts";

interface Branch {
  frame?: Frame;
  /** All in it and below it, and those that stand in the frame itself. */
  all: Stand[];
  own: Stand[];
  children: Map<number, Branch>;
}

function merge(stands: Stand[], paths: Frame[]): Branch {
  const frames = new Map(paths.map((frame) => [frame.id, frame]));
  const root: Branch = { all: stands, own: [], children: new Map() };
  for (const stand of stands) {
    const stack: Frame[] = [];
    for (let at = frames.get(stand.path_id ?? -1); at; at = frames.get(at.parent ?? -1))
      stack.unshift(at);
    let branch = root;
    for (const frame of stack) {
      const child: Branch = branch.children.get(frame.id) ?? {
        frame,
        all: [],
        own: [],
        children: new Map(),
      };
      branch.children.set(frame.id, child);
      child.all.push(stand);
      branch = child;
    }
    branch.own.push(stand);
  }
  return root;
}

function countOf(stands: Stand[]): number {
  return stands.reduce((sum, { count }) => sum + count, 0);
}

function Members({ stands }: { stands: Stand[] }): JSX.Element {
  const ranks = union(stands.map((stand) => stand.ranks));
  const threads = union(stands.map((stand) => stand.threads));
  return (
    <span class="members" title={ranks}>
      {listed("rank", ranks)}
      {threads !== "0" && `; ${listed("thread", threads)}`}
    </span>
  );
}

/** A call has its line beside its name already. */
function Leaf(props: { stand: Stand; frame?: Frame; isFork: boolean }): JSX.Element {
  const { stand, frame, isFork } = props;
  const whose = stand.details_differ ? `rank ${stand.rank} ` : "";
  return (
    <li>
      <span class={`ending ${stand.state}`}>{words(stand.state)}</span>
      {stand.for_s ? ` for ${seconds(stand.for_s)} ` : " "}
      {stand.line !== frame?.call_line && <Place file={stand.file} line={stand.line} />}{" "}
      {isFork && <Members stands={[stand]} />}
      {stand.detail && <div class="hint">{whose + stand.detail}</div>}
    </li>
  );
}

/** A chain of single calls is not indented, so that deep stacks keep their room. */
function Branches({ branch }: { branch: Branch }): JSX.Element {
  const isFork = !branch.frame || branch.own.length + branch.children.size > 1;
  const leaves = branch.own.map((stand) => ({
    count: stand.count,
    item: <Leaf stand={stand} frame={branch.frame} isFork={isFork} />,
  }));
  const calls = [...branch.children.values()].map((child) => ({
    count: countOf(child.all),
    item: (
      <li>
        {child.frame?.name}{" "}
        <Place
          name={child.frame?.name}
          file={child.frame?.call_file ?? null}
          line={child.frame?.call_line ?? null}
        />{" "}
        {isFork && <Members stands={child.all} />}
        <Branches branch={child} />
      </li>
    ),
  }));
  return (
    <ul class={isFork ? "fork" : ""}>
      {[...leaves, ...calls].sort((a, b) => a.count - b.count).map(({ item }) => item)}
    </ul>
  );
}

export function Stacks({ scene }: { scene: Scene }): JSX.Element {
  const { stacks, run } = scene.facts;
  const answer = useAnswer(scene.key, async () =>
    merge(stacks, (await scene.source.trees()).paths),
  );
  return (
    <Card
      title={run.ended === "running" ? "Where every rank is" : "Where every rank was at the end"}
      hint="Stacks are merged, and the rarest branch comes first."
    >
      <div class="stacks">
        <Awaited answer={answer} source={scene.source}>
          {(root) => <Branches branch={root} />}
        </Awaited>
      </div>
    </Card>
  );
}
