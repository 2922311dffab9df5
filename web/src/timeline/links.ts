// Paints what joins the rows: messages, and the critical path.
import type { Layout } from "../data/source";
import { themed } from "../ui/canvas";
import type { CriticalRun } from "./bands";
import { bandHeight, topOf, xOf, type Row, type Stage } from "./stage";
import { activityIn, cellAt, CRITICAL, DETAILED, detailsOf, SUMMARY, WAITS } from "./strips";
import type { Picture, Strip } from "./strips";

const MOST_ARROWS = 600;
const THINNEST_ROW = 3;

interface Line {
  from: Row;
  to: Row;
  start: number;
  end: number;
}

export interface Links {
  messages: Line[];
  /** Where the critical path changes rows. */
  hops: Line[];
  /** Some messages in sight have no arrow. */
  isPartial: boolean;
}

function hasMergedCalls(head: number): boolean {
  return (head & SUMMARY) !== 0 && ((head >> 1) & 0b110) !== 0;
}

export function findLinks(stage: Stage, layout: Layout, picture: Picture): Links {
  const links: Links = { messages: [], hops: [], isPartial: stage.rowHeight < THINNEST_ROW };
  const ofLane = new Map(stage.rows.map((row) => [row.lane, row]));
  const ofRank = new Map(stage.rows.toReversed().map((row) => [layout.lanes[row.lane]?.[0], row]));
  const addMessages = (row: Row, strip: Strip, cell: number): void => {
    const [start = 0, end = 0] = [strip.edges[cell], strip.edges[cell + 1]];
    const { messages, peer } = detailsOf(strip, cell);
    for (const { lane, sent } of messages) {
      const from = ofLane.get(lane);
      if (from && sent < stage.to) links.messages.push({ from, to: row, start: sent, end });
    }
    const kind = picture.calls.get(strip.paths[cell] ?? -1)?.frame.kind ?? "";
    const target = start < stage.to && /^(put|get|atomic)$/.test(kind) && ofRank.get(peer);
    const [from, to] = kind === "get" ? [target, row] : [row, target];
    if (from && to) links.messages.push({ from, to, start, end });
  };
  let merged = 0;
  for (const row of stage.shown) {
    const strip = picture.strips.get(row.lane);
    for (let cell = strip ? cellAt(strip, stage.from) : 0; strip && cell < strip.count; cell++) {
      const head = strip.heads[cell] ?? 0;
      if (hasMergedCalls(head) && (strip.edges[cell] ?? 0) < stage.to) merged++;
      if (head & SUMMARY || !(head & DETAILED)) continue;
      if (activityIn(head) !== WAITS) {
        if (stage.rowHeight >= THINNEST_ROW && links.messages.length <= MOST_ARROWS)
          addMessages(row, strip, cell);
        continue;
      }
      const from = head & CRITICAL && ofLane.get(detailsOf(strip, cell).partner ?? -1);
      const end = strip.edges[cell + 1] ?? 0;
      if (from && end < stage.to) links.hops.push({ from, to: row, start: end, end });
    }
    // A few arrows out of thousands would only mislead.
    if (merged > MOST_ARROWS / 2) return { messages: [], hops: [], isPartial: true };
  }
  if (links.messages.length > MOST_ARROWS) return { ...links, messages: [], isPartial: true };
  return { ...links, isPartial: links.isPartial || merged > 0 };
}

export function paintMessages(
  pen: CanvasRenderingContext2D,
  stage: Stage,
  { messages }: Links,
): void {
  const [lines, heads] = [new Path2D(), new Path2D()];
  const size = messages.length > 150 ? 4 : 6;
  for (const { from, to, start, end } of messages) {
    const [y0 = 0, y1 = 0] = [from, to].map((row) => topOf(stage, row) + bandHeight(stage) / 2);
    const [x0, x1] = [xOf(stage, start), xOf(stage, end)];
    const angle = Math.atan2(y1 - y0, x1 - x0);
    lines.moveTo(x0, y0);
    lines.lineTo(x1, y1);
    heads.moveTo(x1, y1);
    for (const turn of [-0.4, 0.4])
      heads.lineTo(x1 - size * Math.cos(angle + turn), y1 - size * Math.sin(angle + turn));
  }
  pen.strokeStyle = pen.fillStyle = themed("text");
  pen.lineWidth = 1;
  pen.globalAlpha = messages.length > 150 ? 0.3 : 0.65;
  pen.stroke(lines);
  pen.fill(heads);
  pen.globalAlpha = 1;
}

export function paintCriticalPath(
  pen: CanvasRenderingContext2D,
  stage: Stage,
  runs: CriticalRun[],
  { hops }: Links,
): void {
  const thickness = 3;
  const yOf = (row: Row): number => topOf(stage, row) + Math.max(bandHeight(stage) - thickness, -1);
  pen.fillStyle = themed("critical");
  for (const { row, left, right, share } of runs) {
    pen.globalAlpha = share;
    pen.fillRect(left, yOf(row), right - left, thickness);
  }
  pen.globalAlpha = hops.length > 60 ? 0.35 : 1;
  for (const { from, to, end } of hops.length > MOST_ARROWS / 2 ? [] : hops) {
    const [upper, lower] = [Math.min(yOf(from), yOf(to)), Math.max(yOf(from), yOf(to))];
    pen.fillRect(xOf(stage, end) - 0.75, upper, 1.5, lower - upper + thickness);
  }
  pen.globalAlpha = 1;
}
