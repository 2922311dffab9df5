// Paints the nested calls below an open row, and the names in a closed one.
import { shortName } from "../format";
import { activityOf, isCode } from "../model/activities";
import { themed, tintOf } from "../ui/canvas";
import { bandHeight, CALL, topOf, xOf, type Row, type Stage } from "./stage";
import { activityIn, cellAt, readShares, SHARES, stackOf, SUMMARY, WAITS } from "./strips";
import type { Call, Picture, Strip } from "./strips";

const NAMED_WIDTH = 28;

/** Cells that follow each other in one call. */
export interface Box {
  call: Call;
  level: number;
  start: number;
  end: number;
  waiting: number;
}

interface Piece {
  path: number;
  start: number;
  end: number;
  waiting: number;
  endsCall: boolean;
}

/** Of a stack that is too deep, the last level has the innermost call. */
export function levelsOf(call: Call | undefined, depth: number): Call[] {
  const stack = stackOf(call);
  return stack.length > depth ? [...stack.slice(0, depth - 1), ...stack.slice(-1)] : stack;
}

/** Cells that are thinner than a pixel are taken together, as the path with most of their time. */
function* piecesOf(strip: Strip, from: number, to: number, pixel: number): Generator<Piece> {
  const shares = new Float32Array(SHARES);
  const lengthOf = (cell: number): number =>
    (strip.edges[cell + 1] ?? 0) - (strip.edges[cell] ?? 0);
  for (let cell = cellAt(strip, from); cell < strip.count && (strip.edges[cell] ?? 0) < to;) {
    const [first, start] = [cell, strip.edges[cell] ?? 0];
    const rivals: { path: number; time: number; waiting: number }[] = [];
    do {
      const path = strip.paths[cell] ?? -1;
      const known = rivals.find((each) => each.path === path);
      const rival = known ?? { path, time: 0, waiting: 0 };
      if (!known) rivals.push(rival);
      readShares(strip, cell, shares);
      rival.time += lengthOf(cell);
      rival.waiting += lengthOf(cell) * (shares[WAITS] ?? 0);
    } while (
      ++cell < strip.count &&
      (strip.edges[cell] ?? 0) - start < pixel &&
      lengthOf(cell) < pixel
    );
    const { path, time, waiting } = rivals.reduce((a, b) => (b.time > a.time ? b : a));
    const [end = 0, head = 0] = [strip.edges[cell], strip.heads[first]];
    const endsCall = cell === first + 1 && !(head & SUMMARY) && activityIn(head) !== WAITS;
    yield { path, start, end, waiting: time && (waiting * (end - start)) / time, endsCall };
  }
}

/** A call of an operation ends with its transfer, even if the same one follows at once. */
export function boxesOf(stage: Stage, picture: Picture, strip: Strip): Box[] {
  const boxes: Box[] = [];
  const stacks = new Map<number, Call[]>();
  const pixel = (stage.to - stage.from) / (stage.right - stage.left);
  const margin = stage.to - stage.from;
  let open: Box[] = [];
  for (const piece of piecesOf(strip, stage.from - margin, stage.to + margin, pixel)) {
    const { path, start, end } = piece;
    const stack = stacks.get(path) ?? levelsOf(picture.calls.get(path), stage.depth);
    stacks.set(path, stack);
    open = stack.map((call, level) => {
      const box =
        open[level]?.call === call ? open[level] : { call, level, start, end, waiting: 0 };
      if (box !== open[level]) boxes.push(box);
      box.end = end;
      box.waiting += piece.waiting;
      return box;
    });
    if (piece.endsCall && !isCode(stack.at(-1)?.frame.kind ?? "")) open.pop();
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
  if (fitting >= 3) pen.fillText(shortName(text, fitting), left + 4, y, room);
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
  for (const { call, level, start, end, waiting } of boxes) {
    const { name, kind } = call.frame;
    const [left, right] = extent(stage, start, end);
    const y = top + level * CALL;
    const isChosen = name === item;
    if (right <= left) continue;
    pen.fillStyle = colour(isChosen ? "chosen" : isCode(kind) ? tintOf(name) : activityOf(kind));
    const [x, width] = [Math.round(left), Math.round(right) - Math.round(left)];
    const inner = width > 4 ? width - 1 : Math.max(width, 1);
    pen.fillRect(x, y, inner, CALL - 1);
    if (waiting && !isChosen && !isCode(kind)) {
      pen.fillStyle = colour("waiting");
      pen.fillRect(
        x,
        y,
        Math.max(Math.min(Math.round(xOf(stage, start + waiting)) - x, inner), 0),
        CALL - 1,
      );
    }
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
        boxesOf(stage, picture, strip),
        topOf(stage, row) + stage.rowHeight - 1,
        item,
      );
  }
}
