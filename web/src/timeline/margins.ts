// Paints what is around the rows: the time axis, their labels, and the tracks below.
import type { Steps, Track } from "../data/source";
import { bytes, count } from "../format";
import { roundStep, themed } from "../ui/canvas";
import {
  AXIS,
  bandHeight,
  LABELLED_ROW,
  SUMMARY_HEIGHT,
  topOf,
  TRACK,
  xOf,
  type Stage,
} from "./stage";

/** With as many decimals as it takes to tell times `resolution` apart. */
export function timeText(time: number, resolution: number, latest = time): string {
  const [unit, name] = latest >= 1e8 ? [1e9, "s"] : latest >= 1e5 ? [1e6, "ms"] : [1e3, "µs"];
  const decimals = Math.ceil(Math.log10(unit / Math.max(resolution, 1)) - 1e-9);
  return `${(time / unit).toFixed(Math.max(decimals, 0))} ${name}`;
}

export function paintAxis(pen: CanvasRenderingContext2D, stage: Stage): void {
  const step = Math.max(roundStep(stage.to - stage.from, (stage.right - stage.left) / 110), 1);
  const [line, ink] = [themed("line"), themed("faint")];
  pen.textAlign = "left";
  for (let time = Math.ceil(stage.from / step) * step; time <= stage.to; time += step) {
    const [x, text] = [Math.round(xOf(stage, time)), timeText(time, step, stage.to)];
    pen.fillStyle = line;
    pen.fillRect(x, 6, 1, stage.height);
    pen.fillStyle = ink;
    if (x + pen.measureText(text).width + 4 < stage.width) pen.fillText(text, x + 4, AXIS / 2);
  }
  pen.fillText(
    stage.shown.length < stage.rows.length ? "rows in sight" : "all rows",
    12,
    AXIS + SUMMARY_HEIGHT / 2,
  );
}

export function paintLabels(pen: CanvasRenderingContext2D, stage: Stage, chosen?: number): void {
  const hasRoom = stage.rowHeight >= LABELLED_ROW;
  const every = hasRoom ? 1 : 2 ** Math.ceil(Math.log2(16 / stage.rowHeight));
  const inks = [themed("faint"), themed("text")];
  pen.textAlign = "left";
  for (let i = 0; i < stage.rows.length; i += every) {
    const row = stage.rows[i];
    const y = row ? topOf(stage, row) + Math.max(bandHeight(stage) / 2, 5) : 0;
    if (!row || y < stage.top || y > stage.bottom - 4) continue;
    pen.fillStyle = inks[Number(row.lane === chosen || row.isOpen)] ?? "";
    if (hasRoom) pen.fillText(row.isOpen ? "▾" : "▸", 10, y);
    pen.fillText(row.label, hasRoom ? 22 : 12, y);
  }
}

export function valueAt(steps: Steps, bin: number): number | null {
  let value = null;
  for (let i = 0; i < steps.length && (steps[i] ?? 0) <= bin; i += 2) value = steps[i + 1] ?? null;
  return value;
}

export function trackText(track: Track, value: number): string {
  return track.unit === "bytes" ? bytes(value) : count(value) + (track.unit === "rate" ? "/s" : "");
}

export function paintTracks(
  pen: CanvasRenderingContext2D,
  stage: Stage,
  tracks: Track[],
  binWidth: number,
): void {
  tracks.forEach((track, index) => {
    const top = stage.bottom + 8 + index * TRACK;
    const values = [...track.values, ...(track.most ?? [])].flatMap((value, i) =>
      i % 2 ? [value ?? 0] : [],
    );
    const [low, high] = [Math.min(0, ...values), Math.max(...values, 0)];
    const yOf = (value: number): number => top + ((TRACK - 8) * (high - value)) / (high - low || 1);
    const edge = (bin: number): number =>
      Math.min(Math.max(xOf(stage, bin * binWidth), stage.left), stage.right);
    const fill = (steps: Steps, colour: string): void => {
      const area = new Path2D();
      for (let i = 0; i < steps.length; i += 2) {
        const [left, right, value] = [
          edge(steps[i] ?? 0),
          edge(steps[i + 2] ?? Infinity),
          steps[i + 1],
        ];
        if (value && right > left) area.rect(left, yOf(value), right - left, yOf(0) - yOf(value));
      }
      pen.fillStyle = themed(colour);
      pen.fill(area);
    };
    fill(track.most ?? [], "track-most");
    fill(track.values, "track");
    pen.fillStyle = themed("line");
    pen.fillRect(0, top - 4, stage.width, 1);
    pen.textAlign = "left";
    pen.fillStyle = themed("text");
    pen.fillText(track.name, 12, top + 10, stage.left - 16);
    pen.fillStyle = themed("faint");
    pen.fillText(`to ${trackText(track, high)}`, 12, top + 25, stage.left - 16);
  });
}
