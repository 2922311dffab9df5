import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { amount, type Cube } from "../data/cube";
import { bytes, count, show } from "../format";
import { chosenMetric, metricsOf, TIME, type Metric } from "../model/metrics";
import { cubeOf, treeOf, type Scene } from "../model/scene";
import { flatten, matcher, plant, selectionOf, type Node, type Tree } from "../model/tree";
import { adjust, go, select } from "../state";
import { Awaited, useAnswer } from "../ui/answer";
import { Coarseness, Empty, Menu, Switch, type Choices } from "../ui/parts";
import { comparer, figure, Table } from "../ui/table";
import { Flame } from "./flame";
import { figureColumns, nameColumn, placeColumn } from "./profile_columns";
import { TreeTable } from "./tree_table";

const MODES: Choices = [
  ["flat", "Flat"],
  ["tree", "Call tree"],
  ["flame", "Flame graph"],
  ["structure", "Routines and loops"],
];

interface Loaded {
  tree: Tree & { cube: Cube };
  metric: Metric;
  isStructure: boolean;
}

async function structureOf(scene: Scene): Promise<Loaded["tree"]> {
  const [{ nodes }, cube] = await Promise.all([
    scene.source.trees(scene.stretch),
    cubeOf(scene, { name: "structure", by: ["node_id"] }),
  ]);
  const tree = plant(nodes);
  for (const cell of cube.cells) {
    const node = tree.nodes.get(amount(cell, "node_id"));
    const [self, total] = [amount(cell, "self_s"), amount(cell, "total_s")];
    if (node) Object.assign(node, { self, total, calls: cell.calls, cell });
  }
  return { ...tree, total: tree.roots.reduce((sum, root) => sum + root.total, 0), cube };
}

function Flat({ scene, tree, metric }: Loaded & { scene: Scene }): JSX.Element {
  const { state } = scene;
  const all = useMemo(() => flatten(tree), [tree]);
  const columns = [...figureColumns(metric, tree.total, "self"), nameColumn(), placeColumn];
  const sort = state.sort ?? "self";
  const matches = matcher(state.find);
  const rows = all.filter((row) => matches(row.frame)).sort(comparer(columns, sort));
  const isChosen = ({ frame }: Node): boolean =>
    frame.name === state.item && (frame.kind === "function" || `${frame.line}` === state.line);
  const choose = (row: Node): void => select(selectionOf(row));
  return <Table columns={columns} rows={rows} sort={sort} isChosen={isChosen} onChoose={choose} />;
}

function Body(props: Loaded & { scene: Scene }): JSX.Element {
  const { scene, tree, metric, isStructure } = props;
  const { find, mode } = scene.state;
  const matches = matcher(find);
  const nodes = [...tree.nodes.values()].filter((node) => node.total || node.calls);
  if (!nodes.length)
    return (
      <Empty title="Nothing to show">
        {(scene.ranks ?? scene.stretch) ? "The chosen ranks and time have" : "This run has"} none of
        this metric: {metric.label}.
      </Empty>
    );
  if (!nodes.some((node) => matches(node.frame)))
    return <Empty title="No match">No function, call or file has “{find}” in its name.</Empty>;
  if (mode === "flame" && !isStructure) return <Flame scene={scene} tree={tree} metric={metric} />;
  if (mode !== "tree" && !isStructure) return <Flat {...props} />;
  const columns = figureColumns(metric, tree.total, "total");
  if (!isStructure) return <TreeTable scene={scene} tree={tree} figures={columns} idKey="path" />;
  const figures = [
    ...columns.filter(({ key }) => key !== "waiting"),
    figure<Node>("operations", "Operations", (row) => amount(row.cell, "operations"), count),
    figure<Node>("sent", "Sent", (row) => amount(row.cell, "bytes_sent"), bytes),
  ];
  return <TreeTable scene={scene} tree={tree} figures={figures} idKey="node" />;
}

export function MetricMenu({ scene }: { scene: Scene }): JSX.Element {
  return (
    <Menu
      label="Metric"
      choices={metricsOf(scene.facts).map(({ key, label }) => [key, label])}
      value={chosenMetric(scene.facts, scene.state.metric).key}
      onChoose={(metric) => go({ metric })}
    />
  );
}

export function Profile({ scene }: { scene: Scene }): JSX.Element {
  const { state, facts } = scene;
  const isStructure = state.mode === "structure";
  const metric = isStructure ? TIME : chosenMetric(facts, state.metric);
  const answer = useAnswer<Loaded>(`${scene.key} ${metric.key} ${isStructure}`, async () => ({
    tree: await (isStructure ? structureOf(scene) : treeOf(scene, metric)),
    metric,
    isStructure,
  }));
  const loaded = answer.value;
  return (
    <>
      <div class="tools">
        <Switch
          label="Form"
          choices={MODES}
          value={state.mode ?? "flat"}
          onChoose={(mode) => go({ mode, sort: null, flip: null, focus: null })}
        />
        {!isStructure && <MetricMenu scene={scene} />}
        <input
          type="search"
          aria-label="Search"
          placeholder="Search names and files"
          value={state.find ?? ""}
          onInput={(event) => adjust({ find: event.currentTarget.value })}
        />
        {loaded && (
          <span class="hint">
            {show[loaded.metric.unit](loaded.tree.total)} in all, summed over ranks and threads
          </span>
        )}
      </div>
      <div class="scroller">
        <Awaited answer={answer} source={scene.source}>
          {(value) => (
            <>
              <Coarseness scene={scene} cube={value.tree.cube} />
              <Body scene={scene} {...value} />
            </>
          )}
        </Awaited>
      </div>
    </>
  );
}
