// A job that can be steered. src/steer/page.lua is the other side.
import type { Placed } from "../data/facts";

export type Form = Record<string, string | number | undefined>;
export type Post = (route: string, form: Form) => Promise<Response>;

export interface Snapshot {
  name: string;
  array: string;
  visit: number;
}

export interface JobState {
  state: "starting" | "running" | "stopped" | "ended";
  visit: number;
  point?: string;
  ranks: number;
  hits: (Partial<Placed> & { text: string })[];
  messages: { text: string; sort: "print" | "error"; rank: number; visit: number }[];
  snapshots: Snapshot[];
  series: string[];
}

export interface Variable {
  name: string;
  problem?: string;
  sort?: string;
  type?: string;
  shape?: number[];
  /** As text, with all its digits. */
  value?: string;
  members?: string[];
  is_distributed?: boolean;
}

export interface Series {
  visits: number[];
  values: (number | null)[];
  rank?: number;
}

/** `first` is the index that the program gives to the first of the chosen elements. */
export interface Axis {
  first: number;
  count: number;
  step: number;
  is_fixed: boolean;
}

export interface Extent {
  axes: Axis[];
  is_fortran: boolean;
}

export interface Field extends Extent {
  visit: number;
  /** Of the cells, each of which may stand for many elements. */
  shape: number[];
  cells: Float64Array;
}

export class Job {
  constructor(private post: Post) {}

  async ask<T>(question: string, form: Form = {}): Promise<T> {
    return (await (await this.post("steer", { ask: question, ...form })).json()) as T;
  }

  async field(form: Form): Promise<Field> {
    const bytes = await (await this.post("field", { ask: "picture", ...form })).arrayBuffer();
    const length = new DataView(bytes).getUint32(0, true);
    const header = new TextDecoder().decode(new Uint8Array(bytes, 4, length));
    return { ...(JSON.parse(header) as Field), cells: new Float64Array(bytes, 4 + length) };
  }
}
