// Where everything lies on the timeline's canvas, given the state of the view.
import { members, overlaps, parseRanges } from "../data/ranges";
import type { Framing, Layout } from "../data/source";
import type { Scene } from "../model/scene";
import type { Size } from "../ui/canvas";

export const AXIS = 24;
export const SUMMARY_HEIGHT = 44;
export const TRACK = 46;
export const CALL = 17;
export const TALLEST_ROW = 34;
/** A row must be this tall to have a label, and calls below it. */
export const LABELLED_ROW = 12;

const TOP = AXIS + SUMMARY_HEIGHT + 8;
const SCROLL_BAR = 16;
const SHORTEST_VIEW_NS = 100;
const MOST_LANES = 1024;
/** Of all lanes in one picture. Those of a draft bound the time that a zoom takes. */
const DRAFT_COLUMNS = 80_000;
const MOST_COLUMNS = 600_000;

export interface Row {
  lane: number;
  label: string;
  isOpen: boolean;
  /** From the top of all rows. */
  y: number;
}

export interface Stage extends Size {
  length: number;
  from: number;
  to: number;
  /** The edges of the lanes' area. */
  left: number;
  right: number;
  top: number;
  bottom: number;
  rows: Row[];
  /** Those in sight. Of too many, it has one for each `stride`. */
  shown: Row[];
  stride: number;
  rowHeight: number;
  fittingHeight: number;
  /** The levels of calls below an open row, and the height of all rows. */
  depth: number;
  fullHeight: number;
  scroll: number;
}

export function laneLabel(layout: Layout, lane: number): string {
  const [rank = 0, process = 0, thread = 0] = layout.lanes[lane] ?? [];
  const hasThreads = thread > 0 || (layout.lanes[lane + 1]?.[2] ?? 0) > 0;
  return `rank ${rank}${process ? ` child ${process}` : ""}${hasThreads ? `, thread ${thread}` : ""}`;
}

/** Helper threads are left out unless the user asks, since a runtime has many that only sleep. */
export function lanesOf(scene: Scene, layout: Layout, hasHelpers: boolean): Row[] {
  const ranks = parseRanges(scene.ranks ?? "");
  return (scene.source.limits?.lanes ?? [...layout.lanes.keys()]).flatMap((lane) => {
    const [rank = 0, process, thread, isWorker] = layout.lanes[lane] ?? [];
    const isWanted = hasHelpers || isWorker || (!thread && !process);
    const row = { lane, label: laneLabel(layout, lane), isOpen: false, y: 0 };
    return isWanted && (!ranks || overlaps(ranks, rank)) ? [row] : [];
  });
}

export function clampView(from: number, to: number, length: number): [number, number] {
  const span = Math.min(Math.max(Math.round(to - from), SHORTEST_VIEW_NS), Math.max(length, 1));
  const start = Math.max(Math.min(Math.round((from + to - span) / 2), length - span), 0);
  return [start, start + span];
}

/** At first, as many rows are open as fit. */
function openLanes(
  text: string | undefined,
  lanes: Row[],
  room: number,
  depth: number,
): Set<number> {
  if (text !== undefined) return new Set(members(parseRanges(text) ?? [], 1e6));
  const spare = Math.floor((room - lanes.length * 22) / (depth * CALL + 4));
  return new Set(
    lanes
      .slice(0, spare >= lanes.length ? spare : Math.min(Math.max(spare, 0), 1))
      .map(({ lane }) => lane),
  );
}

export function stageOf(
  scene: Scene,
  layout: Layout,
  lanes: Row[],
  size: Size,
  extent: { depth: number; tracks: number },
): Stage {
  const { state } = scene;
  const { length } = layout;
  const [start = NaN, end = NaN] = state.zoom?.split(":").map(Number) ?? [];
  const [from, to] = start < end ? clampView(start, end, length) : clampView(0, length, length);
  const bottom = Math.max(size.height - extent.tracks * TRACK - 4, TOP + 40);
  const open = openLanes(state.open, lanes, bottom - TOP, extent.depth);
  const opened = extent.depth * CALL + 4;
  const openCount = lanes.filter(({ lane }) => open.has(lane)).length;
  const spare = (bottom - TOP - openCount * opened) / lanes.length;
  const even = (bottom - TOP) / lanes.length;
  const fit = Math.min(
    even < LABELLED_ROW ? even : Math.max(spare, Math.min(even, 20)),
    TALLEST_ROW,
  );
  const fittingHeight = fit < 4 ? fit : Math.floor(fit);
  const rowHeight = Math.min(Math.max(Number(state.height) || 0, fittingHeight), TALLEST_ROW);
  let fullHeight = 0;
  const rows = lanes.map((row): Row => {
    const [isOpen, y] = [open.has(row.lane) && rowHeight >= LABELLED_ROW, fullHeight];
    fullHeight += rowHeight + (isOpen ? opened : 0);
    return { ...row, isOpen, y };
  });
  const scroll = Math.max(Math.min(Number(state.scroll) || 0, fullHeight - (bottom - TOP)), 0);
  const inSight = rows.filter(
    ({ y }, i) => y < scroll + bottom - TOP && (rows[i + 1]?.y ?? fullHeight) > scroll,
  );
  const stride = Math.max(Math.ceil(inSight.length / MOST_LANES), 1);
  const longest = rows.reduce((most, { label }) => Math.max(most, label.length), 0);
  const left = Math.max(6 * longest + 30, 104);
  return {
    ...size,
    ...{
      length,
      from,
      to,
      left,
      right: Math.max(size.width - SCROLL_BAR, left + 1),
      top: TOP,
      bottom,
    },
    ...{ rows, stride, rowHeight, fittingHeight, depth: extent.depth, fullHeight, scroll },
    shown: inSight.filter((_, i) => i % stride === 0),
  };
}

export function xOf(stage: Stage, time: number): number {
  return stage.left + ((time - stage.from) * (stage.right - stage.left)) / (stage.to - stage.from);
}

export function timeAt(stage: Stage, x: number): number {
  return stage.from + ((x - stage.left) * (stage.to - stage.from)) / (stage.right - stage.left);
}

export function topOf(stage: Stage, row: Row): number {
  return stage.top + row.y - stage.scroll;
}

/** Without the line between two rows. */
export function bandHeight({ rowHeight }: Stage): number {
  return rowHeight - (rowHeight >= LABELLED_ROW ? 3 : rowHeight >= 4 ? 1 : 0);
}

export function rowAt(stage: Stage, y: number): Row | undefined {
  const isInside =
    y >= stage.top && y < Math.min(stage.bottom, stage.top + stage.fullHeight - stage.scroll);
  return isInside ? stage.shown.findLast((row) => topOf(stage, row) <= y) : undefined;
}

/** Few lanes get more columns than pixels, which keeps short calls and their messages, and margins,
 * for the messages that cross an edge and for panning. */
export function framingOf(stage: Stage): Framing {
  const lanes = stage.shown.map(({ lane }) => lane);
  const pixels = stage.right - stage.left;
  const affordable = MOST_COLUMNS / Math.max(lanes.length, 8);
  const margin =
    DRAFT_COLUMNS / lanes.length > pixels ? Math.round((stage.to - stage.from) / 4) : 0;
  const columns = Math.ceil(Math.min(affordable, lanes.length > 32 ? 2 * pixels : 6 * pixels));
  return { from: Math.max(stage.from - margin, 0), to: stage.to + margin, columns, lanes };
}

export function draftOf(framing: Framing): Framing {
  const affordable = Math.ceil(DRAFT_COLUMNS / framing.lanes.length);
  return { ...framing, columns: Math.min(framing.columns, affordable) };
}
