// Paints the nested calls below an open row, and the names in a closed one.
import { activityOf, isCode } from "../model/activities";
import { themed, tintOf } from "../ui/canvas";
import { bandHeight, CALL, topOf, xOf, type Row, type Stage } from "./stage";
import { activityIn, cellAt, stackOf, SUMMARY, WAITS } from "./strips";
import type { Call, Picture, Strip } from "./strips";

const NAMED_WIDTH = 28;

/** Cells that follow each other in one call. */
export interface Box {
  call: Call;
  level: number;
  start: number;
  end: number;
}

/** Of a stack that is too deep, the last level has the innermost call. */
export function levelsOf(call: Call | undefined, depth: number): Call[] {
  const stack = stackOf(call);
  return stack.length > depth ? [...stack.slice(0, depth - 1), ...stack.slice(-1)] : stack;
}

/** A call of an operation ends with its transfer, even if the same one follows at once. */
export function boxesOf(
  stage: Stage,
  picture: Picture,
  strip: Strip,
  from: number,
  to: number,
): Box[] {
  const boxes: Box[] = [];
  const stacks = new Map<number, Call[]>();
  let open: Box[] = [];
  for (let cell = cellAt(strip, from); cell < strip.count; cell++) {
    const [start = 0, end = 0] = [strip.edges[cell], strip.edges[cell + 1]];
    if (start >= to) break;
    const [path = -1, head = 0] = [strip.paths[cell], strip.heads[cell]];
    const stack = stacks.get(path) ?? levelsOf(picture.calls.get(path), stage.depth);
    stacks.set(path, stack);
    open = stack.map((call, level) => {
      const box = open[level]?.call === call ? open[level] : { call, level, start, end };
      if (box !== open[level]) boxes.push(box);
      box.end = end;
      return box;
    });
    const isCall = !(head & SUMMARY) && !isCode(stack.at(-1)?.frame.kind ?? "");
    if (isCall && activityIn(head) !== WAITS) open.pop();
  }
  return boxes;
}

function label(
  pen: CanvasRenderingContext2D,
  text: string,
  left: number,
  right: number,
  y: number,
): void {
  const room = right - left - 8;
  const fitting = Math.floor((text.length * room) / pen.measureText(text).width);
  if (fitting >= 3)
    pen.fillText(
      fitting < text.length ? `${text.slice(0, fitting - 1)}…` : text,
      left + 4,
      y,
      room,
    );
}

function extent(stage: Stage, start: number, end: number): [number, number] {
  return [Math.max(xOf(stage, start), stage.left), Math.min(xOf(stage, end), stage.right)];
}

function paintBoxes(
  pen: CanvasRenderingContext2D,
  stage: Stage,
  boxes: Box[],
  top: number,
  item?: string,
): void {
  const known = new Map<string, string>();
  const colour = (name: string): string =>
    known.get(name) ?? known.set(name, themed(name)).get(name) ?? "";
  for (const { call, level, start, end } of boxes) {
    const { name, kind } = call.frame;
    const [left, right] = extent(stage, start, end);
    const y = top + level * CALL;
    const isChosen = name === item;
    if (right - left < 0.15) continue;
    pen.fillStyle = colour(isChosen ? "chosen" : isCode(kind) ? tintOf(name) : activityOf(kind));
    pen.fillRect(left, y, right - left - (right - left > 4 ? 1 : 0), CALL - 1);
    if (right - left < NAMED_WIDTH) continue;
    pen.fillStyle = colour(isChosen ? "surface" : isCode(kind) ? "text" : "ink");
    label(pen, name, left, right, y + CALL / 2);
  }
}

/** On computing, it is the innermost function that has a source line, if any has. */
function nameSpans(
  pen: CanvasRenderingContext2D,
  stage: Stage,
  picture: Picture,
  row: Row,
  strip: Strip,
): void {
  const y = topOf(stage, row) + bandHeight(stage) / 2 - 1;
  const inks = ["#fff", themed("ink")];
  for (let cell = cellAt(strip, stage.from); cell < strip.count; cell++) {
    const [left, right] = extent(stage, strip.edges[cell] ?? 0, strip.edges[cell + 1] ?? 0);
    if (left >= stage.right) break;
    if (right - left < NAMED_WIDTH) continue;
    const head = strip.heads[cell] ?? 0;
    const stack = stackOf(picture.calls.get(strip.paths[cell] ?? -1));
    const call = activityIn(head)
      ? stack.at(-1)
      : (stack.findLast(({ frame }) => frame.file) ?? stack.at(-1));
    pen.fillStyle = inks[Math.min(activityIn(head), 1)] ?? "";
    if (call && !(head & SUMMARY)) label(pen, call.frame.name, left, right, y);
  }
}

export function paintCalls(
  pen: CanvasRenderingContext2D,
  stage: Stage,
  picture: Picture,
  item?: string,
): void {
  pen.textAlign = "left";
  for (const row of stage.rowHeight >= 16 || stage.shown.some(({ isOpen }) => isOpen)
    ? stage.shown
    : []) {
    const strip = picture.strips.get(row.lane);
    if (!strip) continue;
    if (stage.rowHeight >= 16) nameSpans(pen, stage, picture, row, strip);
    if (row.isOpen)
      paintBoxes(
        pen,
        stage,
        boxesOf(stage, picture, strip, stage.from, stage.to),
        topOf(stage, row) + stage.rowHeight - 1,
        item,
      );
  }
}
