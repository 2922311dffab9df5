// Reads the pictures of src/chart/answers.h, whose cells are those of src/chart/cell.h.
import { Reader } from "../data/bytes";
import type { Frame } from "../data/facts";

export const SUMMARY = 1 << 0;
export const DETAILED = 1 << 4;
export const CRITICAL = 1 << 5;
export const TYPICAL = 1 << 6;

export const WAITS = 1;
export const UNKNOWN = 6;
/** The shares of a cell: one for each activity, and then this. */
export const CRITICAL_SHARE = 6;
export const SHARES = 7;

const PATTERNS =
  "none,late sender,late receiver,barrier,all to all,late root,early root,epoch,lock,signal,idle thread".split(
    ",",
  );

export interface Call {
  frame: Frame;
  parent?: Call;
  depth: number;
}

/** One lane's cells. Cell i lasts from `edges[i]` to `edges[i + 1]`. */
export interface Strip {
  count: number;
  edges: Float64Array;
  heads: Uint8Array;
  paths: Int32Array;
  /** Where a cell's shares or details lie in `bytes`. */
  extras: Uint32Array;
  bytes: Uint8Array;
}

export interface Picture {
  strips: Map<number, Strip>;
  calls: Map<number, Call>;
}

export interface Message {
  lane: number;
  sent: number;
  bytes: number;
}

export interface Details {
  pattern?: string;
  /** The lane that a wait was for. */
  partner?: number;
  peer?: number;
  bytes: number;
  messages: Message[];
}

const BIT_COUNTS = Uint8Array.from(
  { length: 128 },
  (_, i) => i.toString(2).replaceAll("0", "").length,
);

/** Room for the cells of all lanes: thousands of small arrays would take longer than the reading. */
function roomFor(bytes: Uint8Array): Strip {
  const room = Math.ceil(bytes.length / 3) + 1;
  const [edges, heads] = [new Float64Array(room), new Uint8Array(room)];
  const [paths, extras] = [new Int32Array(room), new Uint32Array(room)];
  return { count: 0, edges, heads, paths, extras, bytes };
}

/** A lane takes one place more than it has cells, for its last edge. */
function readStrip(reader: Reader, start: number, all: Strip): Strip {
  const { edges, heads, paths, extras, bytes, count: first } = all;
  let cell = first;
  edges[cell] = start;
  for (let time = start; reader.at < reader.end; cell++) {
    const head = (heads[cell] = reader.byte());
    edges[cell + 1] = time += reader.varint();
    paths[cell] = reader.varint() - 1;
    extras[cell] = reader.at;
    const skipped = head & SUMMARY ? BIT_COUNTS[head >> 1] : head & DETAILED ? reader.varint() : 0;
    reader.at += skipped ?? 0;
  }
  all.count = cell + 1;
  return {
    count: cell - first,
    edges: edges.subarray(first, cell + 1),
    heads: heads.subarray(first, cell),
    paths: paths.subarray(first, cell),
    extras: extras.subarray(first, cell),
    bytes,
  };
}

export function readPicture(reader: Reader): Picture {
  type Row = [number, number, string, string, string | null, number];
  const picture: Picture = { strips: new Map(), calls: new Map() };
  for (const [id, above, name, kind, file, line] of reader.json<Row[]>().reverse()) {
    const parent = picture.calls.get(above);
    const frame = { id, parent: parent ? above : null, name, kind, file, line };
    picture.calls.set(id, { frame, parent, depth: parent ? parent.depth + 1 : 0 });
  }
  const all = roomFor(reader.bytes);
  while (!reader.isDone) {
    const [lane, start] = [reader.varint(), reader.signed()];
    picture.strips.set(lane, readStrip(reader.span(), start, all));
  }
  return picture;
}

/** The first cell that ends after the time; `count` if there is none. */
export function cellAt({ edges, count }: Strip, time: number): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((edges[middle + 1] ?? 0) <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Of a span. */
export function activityIn(head: number): number {
  return (head >> 1) & 7;
}

/** Fills `out` with fractions of the cell's length. */
export function readShares(strip: Strip, cell: number, out: Float32Array): void {
  const head = strip.heads[cell] ?? 0;
  if (head & SUMMARY) {
    for (let i = 0, at = strip.extras[cell] ?? 0; i < SHARES; i++)
      out[i] = (head >> i) & 2 ? (strip.bytes[at++] ?? 0) / 255 : 0;
    return;
  }
  const activity = activityIn(head);
  for (let i = 0; i < CRITICAL_SHARE; i++) out[i] = i === activity ? 1 : 0;
  out[CRITICAL_SHARE] = head & CRITICAL && activity !== WAITS ? 1 : 0;
}

export function detailsOf(strip: Strip, cell: number): Details {
  const head = strip.heads[cell] ?? 0;
  if (head & SUMMARY || !(head & DETAILED)) return { bytes: 0, messages: [] };
  const reader = new Reader(strip.bytes, strip.extras[cell]).span();
  const [first, second] = [reader.varint(), reader.varint()];
  if (activityIn(head) === WAITS)
    return { pattern: PATTERNS[first], partner: second, bytes: 0, messages: [] };
  const end = strip.edges[cell + 1] ?? 0;
  const messages: Message[] = [];
  while (!reader.isDone)
    messages.push({ lane: reader.varint(), sent: end - reader.varint(), bytes: reader.varint() });
  return { peer: first ? first - 1 : undefined, bytes: second, messages };
}

export function stackOf(call: Call | undefined): Call[] {
  const stack: Call[] = [];
  for (; call; call = call.parent) stack.unshift(call);
  return stack;
}
