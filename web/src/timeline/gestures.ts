// Turns the mouse and the keyboard into changes of the view.
import { rangesText } from "../data/ranges";
import { selectionOf } from "../model/tree";
import { adjust, go, selecting, type Change } from "../state";
import { onSecondClick } from "../ui/double_click";
import { hideTip, showTip } from "../ui/tooltip";
import { describe, hitAt, type Sight } from "./inspect";
import { clampView, LABELLED_ROW, rowAt, TALLEST_ROW, timeAt, type Stage } from "./stage";

export const HELP = [
  "Wheel, or W and S: zoom",
  "Drag, or A, D and the arrow keys: pan",
  "Drag with Shift, or in the top band: zoom to a stretch",
  "Double-click: zoom to a call",
  "Wheel with Shift, or ] and [: taller and thinner rows",
  "Wheel over the names: scroll",
  "Click a name: show its nested calls",
  "0: show all",
].join("\n");

export const SHOW_ALL: Change = { zoom: null, height: null, scroll: null };

function showing(stage: Stage, from: number, to: number): Change {
  const view = clampView(from, to, stage.length);
  return { zoom: view[1] - view[0] < stage.length ? view.join(":") : null };
}

/** The time at `x` stays where it is. */
export function zooming(stage: Stage, factor: number, x = (stage.left + stage.right) / 2): Change {
  const pivot = timeAt(stage, Math.max(x, stage.left));
  const [from, to] = [pivot - (pivot - stage.from) / factor, pivot + (stage.to - pivot) / factor];
  return to - from < 100 && factor > 1 ? {} : showing(stage, from, to);
}

function panning(stage: Stage, dx: number, dy: number): Change {
  const shift = timeAt(stage, stage.left + dx) - stage.from;
  const most = stage.fullHeight - (stage.bottom - stage.top);
  const scroll = Math.round(Math.max(Math.min(stage.scroll + dy, most), 0)) || null;
  return { ...showing(stage, stage.from + shift, stage.to + shift), scroll };
}

/** The row at `y` stays where it is, unless rows above it are open. */
export function stretching(stage: Stage, factor: number, y = stage.top): Change {
  const wanted = Math.min(Math.max(stage.rowHeight * factor, stage.fittingHeight), TALLEST_ROW);
  const height =
    wanted < 4 ? Number(wanted.toFixed(3)) : (factor > 1 ? Math.ceil : Math.floor)(wanted);
  const offset = Math.max(y - stage.top, 0);
  const scroll = Math.max(
    Math.round(((stage.scroll + offset) * height) / stage.rowHeight - offset),
    0,
  );
  return { height: wanted > stage.fittingHeight ? height : null, scroll: scroll || null };
}

export function onWheel(event: WheelEvent, stage: Stage): void {
  event.preventDefault();
  const scale = event.deltaMode ? 30 : 1;
  const [dx, dy] = [event.deltaX * scale, event.deltaY * scale];
  if (event.shiftKey) adjust(stretching(stage, Math.exp(-(dy || dx) / 300), event.offsetY));
  else if (event.offsetX < stage.left) adjust(panning(stage, 0, dy));
  else if (Math.abs(dx) > Math.abs(dy)) adjust(panning(stage, dx, 0));
  else adjust(zooming(stage, Math.exp(-dy / (event.ctrlKey ? 100 : 300)), event.offsetX));
}

export function onKey(event: KeyboardEvent, stage: Stage, pointer: number | undefined): void {
  const isTyping = event.target instanceof Element && event.target.closest("input, select, aside");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const [across, down] = [(stage.right - stage.left) / 5, (stage.bottom - stage.top) / 5];
  const changes: [keys: string, change: () => Change][] = [
    ["w + =", () => zooming(stage, 2, pointer)],
    ["s -", () => zooming(stage, 0.5, pointer)],
    ["a arrowleft", () => panning(stage, -across, 0)],
    ["d arrowright", () => panning(stage, across, 0)],
    ["arrowup", () => panning(stage, 0, -down)],
    ["arrowdown", () => panning(stage, 0, down)],
    ["]", () => stretching(stage, 2)],
    ["[", () => stretching(stage, 0.5)],
    ["0 home", () => SHOW_ALL],
  ];
  const found = changes.find(([keys]) => keys.split(" ").includes(event.key.toLowerCase()));
  if (!found) return;
  event.preventDefault();
  adjust(found[1]());
}

function click(sight: Sight, x: number, y: number): void {
  const { stage } = sight;
  const [row, hit] = [rowAt(stage, y), hitAt(sight, x, y)];
  if (x >= stage.left) {
    if (!hit?.call) return adjust({ lane: null });
    const margin = (hit.end - hit.start) / 4;
    onSecondClick(() => go(showing(stage, hit.start - margin, hit.end + margin)));
    let placed = hit.call;
    while (!placed.frame.file && placed.parent) placed = placed.parent;
    const { file, line } = selectionOf(placed);
    return adjust({ lane: hit.row.lane, ...selecting({ name: hit.call.frame.name, file, line }) });
  }
  if (!row) return;
  const open = stage.rows.filter((each) => each.isOpen !== (each === row)).map(({ lane }) => lane);
  const taller = stage.rowHeight < LABELLED_ROW ? stretching(stage, 18 / stage.rowHeight, y) : {};
  adjust({ open: rangesText(open) || "none", lane: row.lane, ...taller });
}

/** A press is a click until it has moved a few pixels. */
export class Pointer {
  x: number | undefined;
  private press?: { x: number; y: number; stage: Stage; marks: boolean; hasMoved: boolean };

  constructor(private mark: (edges?: [number, number]) => void) {}

  down(event: PointerEvent, { stage }: Sight): void {
    if (event.button) return;
    (event.target as Element).setPointerCapture(event.pointerId);
    const marks = event.shiftKey || event.offsetY < stage.top;
    this.press = { x: event.offsetX, y: event.offsetY, stage, marks, hasMoved: false };
  }

  move(event: PointerEvent, sight: Sight): void {
    const { press } = this;
    this.x = event.offsetX;
    if (!press) return showTip(event, describe(sight, event.offsetX, event.offsetY));
    const [dx, dy] = [press.x - event.offsetX, press.y - event.offsetY];
    press.hasMoved ||= Math.hypot(dx, dy) > 3;
    if (!press.hasMoved) return;
    hideTip();
    if (press.marks) this.mark([press.x, event.offsetX]);
    else adjust(panning(press.stage, dx, dy));
  }

  up(event: MouseEvent, sight: Sight): void {
    const { press } = this;
    this.cancel();
    if (press?.hasMoved && press.marks) {
      const ends = [press.x, event.offsetX].map((x) => timeAt(press.stage, x));
      go(showing(press.stage, Math.min(...ends), Math.max(...ends)));
    } else if (press && !press.hasMoved && event.detail < 2) {
      click(sight, press.x, press.y);
    }
  }

  cancel(): void {
    this.press = undefined;
    this.mark();
  }

  leave(): void {
    this.x = undefined;
    hideTip();
  }
}
