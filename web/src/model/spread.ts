// How one item is spread over the ranks or threads.
import { amount, type Cell, type Cube, type Cut } from "../data/cube";
import { blockFor, blockText, members, parseRanges, rangesText } from "../data/ranges";
import { listed, type Unit } from "../format";
import { activityOf, timeIn, WORKING } from "./activities";
import { TIME, WAITING, type Metric } from "./metrics";
import { cubeOf, type Scene } from "./scene";
import { idsWithin } from "./tree";

export const MOST_BARS = 64;
const MOST_CELLS = 4096;
export const WHOLES: [key: string, label: string][] = [
  ...WORKING.map(({ key, label }): [string, string] => [
    key,
    `All ${label === "asleep" ? "sleep" : label}`,
  ]),
  ["switched_out", "All time without a core"],
];

/** A rank, a thread, or the mean of a block of ranks. */
export interface Member {
  label: string;
  ranks: string;
  value: number;
  parts: [colour: string, amount: number][];
}

export interface Spread {
  title: string;
  unit: Unit;
  members: Member[];
  cube: Cube;
}

export interface Subject {
  title: string;
  unit: Unit;
  cut: Omit<Cut, "by">;
  waits?: Omit<Cut, "by">;
  measure: (cell: Cell | undefined, waiting: number) => Pick<Member, "value" | "parts">;
}

export function wholeSubject(key: string): Subject {
  return {
    title: WHOLES.find(([each]) => each === key)?.[1] ?? "",
    unit: "seconds",
    cut: { name: "threads" },
    measure: (cell) => ({
      value: timeIn(cell, key),
      parts:
        key === "computing"
          ? WORKING.map((activity) => [activity.key, timeIn(cell, activity.key)])
          : [[key === "switched_out" ? "asleep" : key, timeIn(cell, key)]],
    }),
  };
}

export async function itemSubject(scene: Scene, item: string, metric: Metric): Promise<Subject> {
  const { paths, nodes } = await scene.source.trees(scene.stretch);
  const named = (frames: typeof paths, id?: string): typeof paths => {
    const all = frames.filter(({ name }) => name === item);
    const one = all.filter((frame) => `${frame.id}` === id);
    return one.length ? one : all;
  };
  const tops = named(paths, scene.state.path);
  // A loop is only in the other tree, whose totals have all that it calls.
  if (!tops.length)
    return {
      title: `Time in ${item}`,
      unit: "seconds",
      cut: { name: "structure", where: { node_id: idList(named(nodes, scene.state.node)) } },
      measure: (cell) => ({
        value: amount(cell, "total_s"),
        parts: [["computing", amount(cell, "total_s")]],
      }),
    };
  const path_id = rangesText(idsWithin(paths, (frame) => tops.includes(frame)));
  const colour = metric === WAITING ? "waiting" : activityOf(tops[0]?.kind ?? "");
  return {
    title: `${metric.label} in ${item}${tops.length === 1 && scene.state.path ? ", on one path" : ""}`,
    unit: metric.unit,
    cut: { name: metric.cube, where: { ...metric.where, path_id } },
    waits: metric === TIME ? { name: "waits", where: { path_id } } : undefined,
    measure: (cell, waiting) => {
      const value = amount(cell, metric.column);
      const waited = Math.min(waiting, value);
      return {
        value,
        parts: [
          [colour, value - waited],
          ["waiting", waited],
        ],
      };
    },
  };
}

/** No id is this large, so an empty list selects nothing. */
function idList(frames: { id: number }[]): string {
  return rangesText(frames.map(({ id }) => id)) || "999999999";
}

export async function spreadOf(scene: Scene, subject: Subject): Promise<Spread> {
  const { ranks, workers, measured_ranks } = scene.facts.run;
  const chosen = members(parseRanges(scene.ranks ?? `0-${ranks}`) ?? [], ranks);
  const wantsThreads = workers > measured_ranks && (chosen.length * workers) / ranks <= MOST_BARS;
  const ask = (cut: Omit<Cut, "by">, block: number, threads: boolean): Promise<Cube> =>
    cubeOf(scene, { ...cut, by: threads ? ["rank", "thread"] : ["rank"], block });
  // A file's cubes may each be coarser than asked for, and the coarsest decides.
  const cuts = [subject.cut, { name: "threads" } as const, subject.waits ?? subject.cut];
  const askAll = (block: number, threads: boolean): Promise<Cube[]> =>
    Promise.all(cuts.map((cut) => ask(cut, block, threads)));
  const first = await askAll(blockFor(chosen.length, MOST_CELLS), wantsThreads);
  const block = Math.max(...first.map((cube) => cube.block));
  const hasThreads = first.every((cube) => cube.hasThreads);
  const [cube, everyone, waits] = (await askAll(block, hasThreads)) as [Cube, Cube, Cube];
  const keyOf = (cell: Cell): string => `${cell.rank} ${hasThreads && cell.thread}`;
  const values = new Map(cube.cells.map((cell) => [keyOf(cell), cell]));
  const waited = new Map(waits.cells.map((cell) => [keyOf(cell), amount(cell, "wait_s")]));
  const sizes = new Map<number, number>();
  for (const rank of scene.source.limits ? members([[0, ranks]], ranks) : new Set(chosen))
    sizes.set(rank - (rank % block), (sizes.get(rank - (rank % block)) ?? 0) + 1);
  const list = everyone.cells
    .filter((cell) => !hasThreads || amount(cell, "workers") > 0)
    .sort(
      (a, b) => amount(a, "rank") - amount(b, "rank") || amount(a, "thread") - amount(b, "thread"),
    )
    .map((cell): Member => {
      const { value, parts } = subject.measure(
        values.get(keyOf(cell)),
        waited.get(keyOf(cell)) ?? 0,
      );
      const size = sizes.get(amount(cell, "rank")) ?? 1;
      const own = blockText(amount(cell, "rank"), block, ranks);
      const thread = hasThreads ? `, thread ${cell.thread}` : "";
      const means = parts.map(([colour, part]): Member["parts"][0] => [colour, part / size]);
      return { label: listed("rank", own) + thread, ranks: own, value: value / size, parts: means };
    });
  return { title: subject.title, unit: subject.unit, members: list, cube };
}
