// What a view is given: one run, and the part of it that the user has chosen.
import type { Cube, Cut } from "../data/cube";
import type { Facts } from "../data/facts";
import { parseRanges } from "../data/ranges";
import type { Source, Stretch } from "../data/source";
import { parseInterval, type State } from "../state";
import { TIME, WAITING, type Metric } from "./metrics";
import { grow, type Tree } from "./tree";

export interface Scene {
  source: Source;
  /** Its place among several runs. */
  index?: number;
  facts: Facts;
  state: State;
  /** Undefined for all, and for a list that is mistyped. */
  ranks?: string;
  stretch?: Stretch;
  /** Changes with any of the above but `state`. */
  key: string;
}

function stretchOf(facts: Facts, state: State): Stretch | undefined {
  const phase = facts.phases.find(({ name }) => name === state.phase);
  if (phase) return { from: phase.start_s, to: phase.end_s, phase: phase.name };
  const interval = parseInterval(state.time);
  return interval && { from: interval[0], to: interval[1] };
}

export function sceneOf(source: Source, facts: Facts, state: State, index?: number): Scene {
  const ranks = state.ranks && parseRanges(state.ranks) ? state.ranks : undefined;
  const stretch = stretchOf(facts, state);
  const key = JSON.stringify([source.name, facts.generation, ranks, stretch]);
  return { source, index, facts, state, ranks, stretch, key };
}

export function wholeRun(scene: Scene): Scene {
  const all = { ranks: undefined, phase: undefined, time: undefined };
  return sceneOf(scene.source, scene.facts, { ...scene.state, ...all }, scene.index);
}

export function cubeOf(scene: Scene, cut: Cut): Promise<Cube> {
  return scene.source.cube({ ...cut, where: { rank: scene.ranks, ...cut.where } }, scene.stretch);
}

export async function treeOf(scene: Scene, metric: Metric): Promise<Tree & { cube: Cube }> {
  const byPath = ({ cube, where }: Metric): Promise<Cube> =>
    cubeOf(scene, { name: cube, by: ["path_id"], where });
  const [{ paths }, cube, waits] = await Promise.all([
    scene.source.trees(scene.stretch),
    byPath(metric),
    metric === TIME ? byPath(WAITING) : undefined,
  ]);
  return { ...grow(paths, cube.cells, metric.column, waits?.cells ?? []), cube };
}
