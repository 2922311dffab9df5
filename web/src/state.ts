// The state of the view. All of it is in the URL's fragment, so that a link shows the same picture.
import { useEffect, useState } from "preact/hooks";

export type Key =
  | "view"
  | "theme"
  | "run" // the one that is shown; without it, all are side by side
  | "ranks"
  | "phase"
  | "time" // FROM:TO in seconds, as for --time
  // The selection: a name, perhaps one node of a tree, and a line.
  | "item"
  | "path"
  | "node"
  | "file"
  | "line"
  | "wide"
  // The profile.
  | "mode"
  | "metric"
  | "find"
  | "sort"
  | "flip"
  | "focus"
  // Balance and traffic.
  | "of"
  | "kind"
  | "size"
  | "site"
  | "measure"
  // The timeline.
  | "zoom"
  | "height"
  | "scroll"
  | "open"
  | "lane"
  | "toggled"
  // What-if.
  | "speedup"
  // Advice.
  | "cores"
  // The Live page.
  | "rank"
  | "to"
  | "names" // added to the variables, one a line
  | "plot"
  | "array"
  | "part"
  | "look"
  | "at"; // the visit of a snapshot

export type State = Partial<Record<Key, string>>;
export type Change = Partial<Record<Key, string | number | null | undefined>>;

export interface Selection {
  name?: string | null;
  file: string | null;
  line: number | null;
  path?: number;
  node?: number;
}

function readLocation(): State {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

let current = readLocation();
let pending: ReturnType<typeof setTimeout> | undefined;
const listeners = new Set<(state: State) => void>();

function changed(change: Change): State {
  const entries = Object.entries({ ...current, ...change });
  return Object.fromEntries(
    entries.flatMap(([key, value]) => ((value ?? "") === "" ? [] : [[key, String(value)]])),
  );
}

function fragment(state: State): string {
  const text = new URLSearchParams(Object.entries(state)).toString();
  return "#" + text.replace(/%(2C|3A|2F)/g, decodeURIComponent);
}

function publish(state: State): void {
  current = state;
  for (const listener of listeners) listener(state);
}

function settle(): void {
  if (pending !== undefined) history.replaceState(null, "", fragment(current));
  clearTimeout(pending);
  pending = undefined;
}

export function linkTo(change: Change): string {
  return fragment(changed(change));
}

/** A step that the browser's Back undoes. */
export function go(change: Change): void {
  settle();
  publish(changed(change));
  history.pushState(null, "", fragment(current));
}

/** A change of no such weight. Browsers limit how often the URL may change, so it follows later. */
export function adjust(change: Change): void {
  publish(changed(change));
  pending ??= setTimeout(settle, 150);
}

export function selecting(selection: Selection | null): Change {
  const { name, file, line, path, node } = selection ?? {};
  return { item: name, file, line, path, node };
}

export function select(selection: Selection | null): void {
  adjust(selecting(selection));
}

export function useViewState(): State {
  const [state, setState] = useState(current);
  useEffect(() => {
    listeners.add(setState);
    setState(current);
    return () => {
      listeners.delete(setState);
    };
  }, []);
  return state;
}

export function parseInterval(text: string | undefined): [number, number] | undefined {
  const [from = NaN, to = NaN] = text?.split(":").map(Number) ?? [];
  return from >= 0 && from < to && to < 1e8 ? [from, to] : undefined;
}

addEventListener("popstate", () => {
  clearTimeout(pending);
  pending = undefined;
  publish(readLocation());
});
