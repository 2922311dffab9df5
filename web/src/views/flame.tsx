import type { JSX } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { place, seconds, share, shortName, show } from "../format";
import { ACTIVITIES, activityOf, colourOf, isCode } from "../model/activities";
import { TIME, type Metric } from "../model/metrics";
import type { Scene } from "../model/scene";
import { matcher, mergeByName, selectionOf, type Node, type Tree } from "../model/tree";
import { go, select } from "../state";
import { tintOf, useSize } from "../ui/canvas";
import { onSecondClick } from "../ui/double_click";
import { Legend } from "../ui/parts";
import { tip } from "../ui/tooltip";

const ROW = 22;
const NARROWEST = 0.0012;
const FUNCTIONS = { key: "code-2", label: "functions", meaning: "the program's own code" };

interface Box {
  node: Node;
  depth: number;
  left: number;
  width: number;
}

function findNode(nodes: Node[], id: number): Node | undefined {
  for (const node of nodes) {
    const found = node.frame.id === id ? node : findNode(node.children, id);
    if (found) return found;
  }
  return undefined;
}

function layOut(roots: Node[], all: number, focus: Node | undefined): Box[] {
  const boxes: Box[] = [];
  const above: Node[] = [];
  for (let at = focus?.parent; at; at = at.parent) above.unshift(at);
  above.forEach((node, depth) => boxes.push({ node, depth, left: 0, width: 1 }));
  const fill = (nodes: Node[], depth: number, left: number): void => {
    for (const node of nodes) {
      const width = node.total / (focus?.total ?? all);
      if (width < NARROWEST) return;
      boxes.push({ node, depth, left, width });
      fill(node.children, depth + 1, left);
      left += width;
    }
  };
  fill(focus ? [focus] : roots, above.length, 0);
  return boxes;
}

function backgroundOf({ frame, waiting, total }: Node): string {
  if (isCode(frame.kind)) return colourOf(tintOf(frame.name));
  const edge = `${(100 * waiting) / total}%`;
  const rest = colourOf(activityOf(frame.kind));
  return `linear-gradient(90deg, ${colourOf("waiting")} ${edge}, ${rest} ${edge})`;
}

export function Flame(props: { scene: Scene; tree: Tree; metric: Metric }): JSX.Element {
  const { tree, metric } = props;
  const { state } = props.scene;
  const roots = useMemo(() => mergeByName(tree.roots), [tree]);
  const holder = useRef<HTMLDivElement>(null);
  const pixels = useSize(holder).width;
  const focus = state.focus ? findNode(roots, Number(state.focus)) : undefined;
  const boxes = layOut(roots, tree.total, focus);
  const matches = matcher(state.find);
  const describe = (node: Node): JSX.Element => (
    <>
      <b>{node.frame.name}</b>
      <div class="hint">{place(node.frame.file, node.frame.line)}</div>
      <div>
        {show[metric.unit](node.total)} ({share(node.total / tree.total)}), itself{" "}
        {show[metric.unit](node.self)}
      </div>
      {node.waiting > 0 && <div>waiting {seconds(node.waiting)}</div>}
    </>
  );
  const choose = (node: Node): void => {
    select(selectionOf(node));
    onSecondClick(() => go({ focus: node === focus ? null : node.frame.id }));
  };
  const depth = boxes.reduce((most, box) => Math.max(most, box.depth), 0);
  return (
    <div class="padded">
      <Legend of={metric === TIME ? [FUNCTIONS, ...ACTIVITIES.slice(1)] : []}>
        <span>Callers are above their callees. Double-click to zoom.</span>
        {focus && <button onClick={() => go({ focus: null })}>Show all</button>}
      </Legend>
      <div class="flame" ref={holder} style={{ height: `${(depth + 1) * ROW}px` }}>
        {boxes.map(({ node, depth, left, width }) => (
          <div
            key={node.frame.id}
            class={`${matches(node.frame) ? "" : "dim"} ${isCode(node.frame.kind) ? "" : "call"}`}
            aria-selected={node.frame.name === state.item}
            style={{
              top: `${depth * ROW}px`,
              left: `${100 * left}%`,
              width: `${100 * width}%`,
              background: backgroundOf(node),
            }}
            onClick={(event) => event.detail < 2 && choose(node)}
            {...tip(() => describe(node))}
          >
            {width * pixels > 24 && shortName(node.frame.name, Math.floor((width * pixels) / 7))}
          </div>
        ))}
      </div>
    </div>
  );
}
