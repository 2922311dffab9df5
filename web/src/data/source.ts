// Where a run's data comes from: the server, or the file that the page is in.
import type { Job } from "../live/job";
import type { Picture } from "../timeline/strips";
import type { Cube, Cut } from "./cube";
import type { Facts, Trees } from "./facts";

/** A stretch of the run, in seconds. */
export interface Stretch {
  from: number;
  to: number;
  phase?: string;
}

export interface SourceText {
  state: "kept" | "edited" | "stale" | "found" | "opted_out" | "missing";
  text: string | null;
}

export interface Forecast {
  measured_s: number;
  speedups: (number | null)[];
  predicted_s: number[];
  balanced_s: number | null;
  ideal_network_s: number;
  doubts: string[];
}

/** Times of the timeline are nanoseconds. */
export interface Layout {
  length: number;
  bin_width: number;
  lanes: [rank: number, process: number, thread: number, isWorker: number][];
}

/** Pairs of a bin and the value that holds from there on. */
export type Steps = (number | null)[];

export interface Track {
  name: string;
  unit: "bytes" | "rate" | "value";
  values: Steps;
  most?: Steps;
}

export interface Framing {
  from: number;
  to: number;
  columns: number;
  lanes: number[];
}

export interface Progress {
  stage: string | null;
  share: number;
}

/** What a file lacks. */
export interface FileLimits {
  isPruned: boolean;
  forecasts: string[];
  phases: string[];
  lanes: number[];
}

export interface Source {
  readonly name: string;
  readonly limits?: FileLimits;
  /** A file has none. */
  readonly job?: Job;
  /** Those of a running job are the latest, and all later answers go with them. */
  facts(): Promise<Facts>;
  trees(stretch?: Stretch): Promise<Trees>;
  cube(cut: Cut, stretch?: Stretch): Promise<Cube>;
  text(file: string): Promise<SourceText>;
  forecast(name: string): Promise<Forecast>;
  layout(): Promise<Layout>;
  picture(framing: Framing): Promise<Picture>;
  /** Without a lane, the means of all. */
  tracks(lane?: number): Promise<Track[]>;
  progress(): Promise<Progress>;
}
