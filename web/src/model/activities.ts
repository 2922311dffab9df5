// What threads spend their time on. Each has the colour that the terminal gives it.
import { amount, type Cell } from "../data/cube";

export interface Activity {
  key: string;
  label: string;
  meaning: string;
}

/** In the order of enum pl_doing. The key names a colour of the style sheet. */
export const ACTIVITIES = [
  { key: "computing", label: "computing", meaning: "in the program's own code" },
  { key: "waiting", label: "waiting", meaning: "in a call whose partner had not started yet" },
  { key: "transferring", label: "transferring", meaning: "in a call that had its partners" },
  { key: "io", label: "I/O", meaning: "in calls on files" },
  { key: "asleep", label: "asleep", meaning: "asleep, idle, or blocked outside calls" },
  { key: "startup", label: "start and end", meaning: "starting and ending the runtime" },
] as const satisfies Activity[];

export const WORKING = ACTIVITIES.slice(0, 5);

export function colourOf(key: string): string {
  return `var(--${key})`;
}

/** Of a cell of the cube "threads". */
export function timeIn(cell: Cell | undefined, key: string): number {
  return amount(cell, `${key}_s`) + (key === "transferring" ? amount(cell, "synchronising_s") : 0);
}

export function isCode(kind: string): boolean {
  return kind === "function" || kind === "loop" || kind === "region" || kind === "counter";
}

export function activityOf(kind: string): string {
  if (isCode(kind)) return "computing";
  if (kind === "startup" || kind === "shutdown") return "startup";
  return kind === "io" ? "io" : /^(asleep|switched_out)$/.test(kind) ? "asleep" : "transferring";
}
