// What the parts of the Live page share.
import type { State } from "../state";
import type { Form, Job, JobState } from "./job";

export interface Desk {
  job: Job;
  now: JobState;
  state: State;
  /** Whose own variables are shown. */
  rank: number;
  /** Changes whenever a job that is not running may look different. */
  key: string;
  /** Gives an order. Its error is shown, or else `success`. */
  act: (question: string, form?: Form, success?: string) => void;
}

export function isThere({ now }: Desk): boolean {
  return now.state === "running" || now.state === "stopped";
}

/** How often to ask. */
export function pace({ now }: Desk, everyMs: number): number | undefined {
  return now.state === "running" ? everyMs : undefined;
}

export function figure(value: number, digits = 5): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e9) return String(value);
  return size < 1e-3 || size >= 1e6
    ? value.toExponential(digits - 2)
    : String(Number(value.toPrecision(digits)));
}
