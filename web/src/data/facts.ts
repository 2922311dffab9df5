// The lists of src/view/lists.c. docs/tables.md explains their columns.

export type Value = string | number | null;

export interface Rows {
  columns: string[];
  rows: Value[][];
}

export interface Placed {
  file: string | null;
  line: number | null;
}

export interface RunRow {
  command: string;
  executable: string | null;
  ended: "finished" | "failed" | "running" | "unknown";
  exit_status: number | null;
  started: string;
  wall_s: number;
  overhead_s: number;
  stopped_s: number;
  traced_until_s: number;
  stuck_s: number;
  ranks: number;
  measured_ranks: number;
  workers: number;
  hosts: number;
  calls: number;
  has_lines: number;
  has_io: number;
  has_allocations: number;
}

export interface Finding extends Placed {
  position: number;
  why: string;
  name: string | null;
  /** Null for all. */
  ranks: string | null;
  threads: string | null;
  predicted_s: number;
  start_s: number;
  end_s: number;
  gain_s: number;
  title: string;
  evidence: string;
  fix: string;
  advice: string;
}

/** A call at fault. In a large problem, it stands for all `count` calls of its line. */
export interface ProblemCall extends Placed {
  id: number;
  kind: string;
  severity: "error" | "warning";
  title: string;
  advice: string | null;
  name: string | null;
  caller: string | null;
  count: number;
  ranks: string;
  rank: number;
  thread: number | null;
  detail: string | null;
}

export interface Waiter extends Placed {
  rank: number;
  thread: number;
  state: "deadlocked" | "blocked";
  name: string | null;
  awaited_ranks: string | null;
  awaited_threads: string | null;
}

/** The threads that stand in one place in one way. `detail` is that of `rank`. */
export interface Stand extends Placed {
  path_id: number | null;
  state: string;
  count: number;
  ranks: string;
  threads: string;
  for_s: number | null;
  rank: number;
  detail: string | null;
  details_differ: number;
}

/** A routine or loop of a program that was built for advice. */
export interface AdviceNode extends Placed {
  id: number;
  parent: number | null;
  name: string;
  kind: "program" | "function" | "loop";
  iterations: number | null;
  work: number;
  span: number | null;
  parallelism: number | null;
  share: number | null;
  time_s: number | null;
  verdict: "parallel" | "reduction" | "serial" | null;
  advice: string | null;
}

export interface AdviceBin {
  step: number;
  steps: number;
  parallelism: number;
}

export interface Facts {
  generation: number;
  /** A file does not say. */
  is_steerable?: number;
  run: RunRow;
  notices: { name: string; detail: string }[];
  efficiency: { name: string; value: number | null }[];
  findings: Finding[];
  phases: { name: string; start_s: number; end_s: number }[];
  counters: { name: string }[];
  problems: ProblemCall[];
  unverified: { detail: string }[];
  crashes: { rank: number; signal: string; reason: string; registers: string }[];
  waiters: Waiter[];
  stacks: Stand[];
  /** The largest first. */
  advice: AdviceNode[];
  advice_gains: { cores: number; id: number; gain: number }[];
  advice_bins: AdviceBin[];
  metrics: (Rows & { name: string })[];
}

export interface Frame extends Placed {
  id: number;
  parent: number | null;
  name: string;
  kind: string;
  caller?: string | null;
  call_file?: string | null;
  call_line?: number | null;
  last_line?: number | null;
}

/** Parents come first. */
export interface Trees {
  paths: Frame[];
  nodes: Frame[];
}

export type Lists = Record<string, Rows | number>;

export function objects<T>({ columns, rows }: Rows): T[] {
  return rows.map((row) => {
    const object: Record<string, Value> = {};
    columns.forEach((column, i) => (object[column] = row[i] ?? null));
    return object as T;
  });
}

export function unpackLists<T>(lists: Lists): T {
  const entries = Object.entries(lists);
  return Object.fromEntries(
    entries.map(([name, list]) => [name, typeof list === "number" ? list : objects(list)]),
  ) as T;
}

export function unpackFacts(lists: Lists): Facts {
  const facts = unpackLists<Omit<Facts, "run"> & { run: [RunRow] }>(lists);
  const metrics = Object.entries(lists).flatMap(([key, list]) =>
    key.startsWith("metric:") && typeof list !== "number"
      ? [{ ...list, name: key.slice("metric:".length) }]
      : [],
  );
  return { ...facts, run: facts.run[0], metrics };
}
