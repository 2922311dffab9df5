import type { JSX } from "preact";
import { place } from "../format";
import type { Scene } from "../model/scene";
import { matcher, selectionOf, type Node, type Tree } from "../model/tree";
import { adjust, select } from "../state";
import { Place } from "../ui/parts";
import { comparer, Table, type Column } from "../ui/table";
import { nameColumn, placeColumn } from "./profile_columns";

/** A node with this much of the whole is open at first. */
const OPEN_SHARE = 0.04;
const DEEPEST_INDENT = 30;

function isPresent(node: Node): boolean {
  return Boolean(node.total || node.calls);
}

/** The nodes above a match, and the matches and all below them. */
function search(tree: Tree, text: string): { above: Set<Node>; within: Set<Node> } {
  const matches = matcher(text);
  const [above, within] = [new Set<Node>(), new Set<Node>()];
  for (const node of tree.nodes.values()) {
    const isMatch = isPresent(node) && matches(node.frame);
    if (isMatch || (node.parent && within.has(node.parent))) within.add(node);
    for (let at = node.parent; isMatch && at && !above.has(at); at = at.parent) above.add(at);
  }
  return { above, within };
}

/** Two calls of one function differ only in this. */
const calledColumn: Column<Node> = {
  key: "place",
  label: "Called at",
  show: (row) => {
    const { name, call_file, call_line } = row.frame;
    const isKnown = place(call_file ?? null, call_line ?? null);
    return isKnown && <Place name={name} file={call_file ?? null} line={call_line ?? null} />;
  },
};

/** `idKey` says which tree it is, and so what a selection's id means. */
export function TreeTable(props: {
  scene: Scene;
  tree: Tree;
  figures: Column<Node>[];
  idKey: "path" | "node";
}): JSX.Element {
  const { tree, idKey } = props;
  const { state } = props.scene;
  const found = state.find ? search(tree, state.find) : undefined;
  const flipped = new Set(state.flip?.split(",").map(Number));
  const isOpen = (node: Node): boolean =>
    flipped.has(node.frame.id) !==
    (found?.above.has(node) === true || node.total >= OPEN_SHARE * tree.total);
  const flip = (event: Event, { frame }: Node): void => {
    event.stopPropagation();
    if (!flipped.delete(frame.id)) flipped.add(frame.id);
    adjust({ flip: [...flipped].join() });
  };
  const depths = new Map<Node, number>();
  const twisty = (node: Node): JSX.Element => (
    <button
      class="twisty"
      style={{ marginLeft: `${14 * Math.min(depths.get(node) ?? 0, DEEPEST_INDENT)}px` }}
      aria-label={`Callees of ${node.frame.name}`}
      aria-expanded={isOpen(node)}
      disabled={!node.children.some(isPresent)}
      onClick={(event) => flip(event, node)}
    />
  );
  const columns = [
    ...props.figures,
    nameColumn(twisty),
    idKey === "path" ? calledColumn : placeColumn,
  ];
  const sort = state.sort ?? "total";
  const isShown = (node: Node): boolean =>
    isPresent(node) && (!found || found.above.has(node) || found.within.has(node));
  const list = (nodes: Node[], depth: number): void => {
    for (const node of nodes.filter(isShown).sort(comparer(columns, sort))) {
      depths.set(node, depth);
      if (isOpen(node)) list(node.children, depth + 1);
    }
  };
  list(tree.roots, 0);
  return (
    <Table
      columns={columns}
      rows={[...depths.keys()]}
      sort={sort}
      most={500}
      isChosen={({ frame }) =>
        frame.name === state.item && (state[idKey] ?? `${frame.id}`) === `${frame.id}`
      }
      onChoose={(row) => select({ ...selectionOf(row), [idKey]: row.frame.id })}
    />
  );
}
