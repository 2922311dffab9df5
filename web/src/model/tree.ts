// The call tree with figures in it, and what is made from that.
import { amount, type Cell } from "../data/cube";
import type { Frame } from "../data/facts";
import type { Selection } from "../state";
import { isCode } from "./activities";

export interface Figures {
  self: number;
  total: number;
  /** The part of `total` that is waiting, where the figures are times. */
  waiting: number;
  /** Null for what was only sampled. */
  calls: number | null;
}

export interface Node extends Figures {
  frame: Frame;
  parent?: Node;
  children: Node[];
  cell?: Cell;
}

export interface Tree {
  roots: Node[];
  /** Parents come first. */
  nodes: Map<number, Node>;
  total: number;
}

export function plant(frames: Frame[]): Tree {
  const tree: Tree = { roots: [], nodes: new Map(), total: 0 };
  for (const frame of frames) {
    const parent = tree.nodes.get(frame.parent ?? -1);
    const node: Node = { frame, parent, children: [], self: 0, total: 0, waiting: 0, calls: null };
    tree.nodes.set(frame.id, node);
    (parent?.children ?? tree.roots).push(node);
  }
  return tree;
}

export function grow(frames: Frame[], cells: Cell[], column: string, waits: Cell[]): Tree {
  const tree = plant(frames);
  const nodeOf = (cell: Cell): Node | undefined => tree.nodes.get(Number(cell.path_id ?? -1));
  for (const cell of cells) {
    const node = nodeOf(cell);
    if (!node) continue;
    node.self = node.total = amount(cell, column);
    node.calls = typeof cell.calls === "number" ? cell.calls : null;
  }
  for (const cell of waits) {
    const node = nodeOf(cell);
    if (node) node.waiting = amount(cell, "wait_s");
  }
  for (const node of [...tree.nodes.values()].reverse()) {
    tree.total += node.self;
    if (!node.parent) continue;
    node.parent.total += node.total;
    node.parent.waiting += node.waiting;
  }
  return tree;
}

function add(sum: Figures, more: Figures, isOutermost: boolean): void {
  sum.self += more.self;
  sum.total += isOutermost ? more.total : 0;
  sum.waiting += isOutermost ? more.waiting : 0;
  if (more.calls !== null) sum.calls = (sum.calls ?? 0) + more.calls;
}

function emptyCopy(node: Node, parent?: Node): Node {
  return { frame: node.frame, parent, children: [], self: 0, total: 0, waiting: 0, calls: null };
}

/** Without a line, this is what tells the calls of an operation apart. */
export function callerOf({ kind, file, caller }: Frame): string | undefined {
  return (!isCode(kind) && !file && caller) || undefined;
}

export function frameKey(frame: Frame): string {
  return [frame.name, frame.file, frame.line, callerOf(frame)].join("\n");
}

/** One node for each key. A recursive function's total counts only where it is outermost. */
export function flatten(tree: Tree, keyOf: (frame: Frame) => string = frameKey): Node[] {
  const rows = new Map<string, Node>();
  const open = new Set<string>();
  const visit = (node: Node): void => {
    if (!node.total && !node.calls && !node.children.length) return;
    const key = keyOf(node.frame);
    const row = rows.get(key) ?? emptyCopy(node, node.parent);
    const isOutermost = !open.has(key);
    rows.set(key, row);
    add(row, node, isOutermost);
    open.add(key);
    node.children.forEach(visit);
    if (isOutermost) open.delete(key);
  };
  tree.roots.forEach(visit);
  return [...rows.values()].filter((row) => row.total || row.calls);
}

/** The same tree without call sites, with the largest first. */
export function mergeByName(nodes: Node[], parent?: Node): Node[] {
  const groups = new Map<string, { merged: Node; below: Node[][] }>();
  for (const node of nodes) {
    if (node.total <= 0) continue;
    const group = groups.get(node.frame.name) ?? { merged: emptyCopy(node, parent), below: [] };
    groups.set(node.frame.name, group);
    add(group.merged, node, true);
    group.below.push(node.children);
  }
  for (const { merged, below } of groups.values())
    merged.children = mergeByName(below.flat(), merged);
  return [...groups.values()].map(({ merged }) => merged).sort((a, b) => b.total - a.total);
}

/** The ids of the frames that pass, and of all below them. */
export function idsWithin(frames: Frame[], passes: (frame: Frame) => boolean): Set<number> {
  const ids = new Set<number>();
  for (const frame of frames) if (ids.has(frame.parent ?? -1) || passes(frame)) ids.add(frame.id);
  return ids;
}

/** A library's function has no line, and so shows the nearest call of the user's. */
export function selectionOf(node: { frame: Frame; parent?: typeof node }): Selection {
  const { name, file, line } = node.frame;
  for (let at: typeof node | undefined = node; at && !file; at = at.parent)
    if (at.frame.call_file)
      return { name, file: at.frame.call_file, line: at.frame.call_line ?? 0 };
  return { name, file, line };
}

export function matcher(text: string | undefined): (frame: Frame) => boolean {
  const wanted = text?.trim().toLowerCase() ?? "";
  return (frame) =>
    frame.name.toLowerCase().includes(wanted) ||
    `${frame.file?.replace(/^.*\//, "") ?? ""}:${frame.line ?? ""}`.toLowerCase().includes(wanted);
}
