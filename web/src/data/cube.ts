// The cubes of src/view/cubes.c, and how a page in a file sums them.
import { objects, type Rows, type Value } from "./facts";
import { overlaps, parseRanges } from "./ranges";

const DIMENSIONS = [
  "rank",
  "thread",
  "target",
  "path_id",
  "node_id",
  "pattern",
  "counter",
  "file",
  "line",
  "kind",
  "size_class",
] as const;

export type Dimension = (typeof DIMENSIONS)[number];
export type CubeName =
  | "threads"
  | "profile"
  | "structure"
  | "waits"
  | "charges"
  | "counters"
  | "io"
  | "allocations"
  | "lines"
  | "traffic";

/** Ranks and ids are given as lists, and all else as one value. */
export type Filters = Partial<Record<Dimension, string>>;

export interface Cut {
  name: CubeName;
  by: Dimension[];
  where?: Filters;
  block?: number;
}

export interface PackedCube extends Rows {
  block: number;
  is_cut: boolean;
}

export type Cell = Record<string, Value>;

export interface Cube {
  cells: Cell[];
  /** A file may have ranks in larger blocks than were asked for, and lack threads. */
  block: number;
  hasThreads: boolean;
  /** Its smallest cells were left out. */
  isCut: boolean;
}

export function amount(cell: Cell | undefined, column: string): number {
  return Number(cell?.[column] ?? 0);
}

export function total(cells: Cell[], column: string): number {
  return cells.reduce((sum, cell) => sum + amount(cell, column), 0);
}

export function unpackCube(packed: PackedCube): Cube {
  return {
    cells: objects<Cell>(packed),
    block: packed.block,
    hasThreads: packed.columns.includes("thread"),
    isCut: packed.is_cut,
  };
}

function makeTest(dimension: string, filter: string, block: number): (value: Value) => boolean {
  if (!/^(rank|target|thread|path_id|node_id|line)$/.test(dimension))
    return (value) => String(value) === filter;
  const ranges = parseRanges(filter) ?? [];
  const reach = /^(rank|target)$/.test(dimension) ? block - 1 : 0;
  const known = new Map<Value, boolean>([[null, false]]);
  return (value) => {
    if (!known.has(value)) known.set(value, overlaps(ranges, Number(value), Number(value) + reach));
    return known.get(value) === true;
  };
}

export function sumCube(whole: PackedCube, cut: Cut): Cube {
  const block = Math.max(whole.block, cut.block ?? 1);
  const by = cut.by.filter((dimension) => whole.columns.includes(dimension));
  const sums = whole.columns.filter((name) => !DIMENSIONS.includes(name as Dimension));
  const tests = Object.entries(cut.where ?? {}).flatMap(([dimension, filter]) =>
    filter ? [{ dimension, passes: makeTest(dimension, filter, whole.block) }] : [],
  );
  const groups = new Map<string, Cell>();
  for (const cell of objects<Cell>(whole)) {
    if (!tests.every(({ dimension, passes }) => passes(cell[dimension] ?? null))) continue;
    for (const name of ["rank", "target"])
      if (name in cell) cell[name] = amount(cell, name) - (amount(cell, name) % block);
    const key = JSON.stringify(by.map((dimension) => cell[dimension]));
    const group = groups.get(key);
    if (!group) groups.set(key, cell);
    else
      for (const name of sums)
        if (cell[name] !== null) group[name] = amount(group, name) + amount(cell, name);
  }
  const first = sums[0] ?? "";
  const cells = [...groups.values()].sort((a, b) => amount(b, first) - amount(a, first));
  return { cells, block, hasThreads: by.includes("thread"), isCut: whole.is_cut };
}
