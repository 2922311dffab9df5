// Paints what each thread does as a band of colour, and the share of all threads above them.
import { ACTIVITIES } from "../model/activities";
import { rgbOf, themed, type Rgb } from "../ui/canvas";
import { AXIS, bandHeight, SUMMARY_HEIGHT, topOf, type Row, type Stage } from "./stage";
import {
  cellAt,
  CRITICAL_SHARE,
  readShares,
  SHARES,
  WAITS,
  type Picture,
  type Strip,
} from "./strips";

/** A row this tall shows mixed activities one above the other. A thinner one blends them. */
export const STACKED_ROW = 6;
/** As in the style of `.blend-key`. */
const EVEN: Rgb = [0xe6, 0xdc, 0xd2];

/** How much of each column each share covers. Cells are added as steps, and summed at the end. */
class Coverage {
  readonly values: Float32Array;
  /** A bit for each share that any cell had. */
  present = 0;
  private shares = new Float32Array(SHARES);

  constructor(readonly width: number) {
    this.values = new Float32Array(SHARES * (width + 2));
  }

  clear(): void {
    this.values.fill(0);
    this.present = 0;
  }

  private step(at: number, x: number, size: number): void {
    const column = at + (x | 0);
    const fraction = x - (x | 0);
    this.values[column] = (this.values[column] ?? 0) + size * (1 - fraction);
    this.values[column + 1] = (this.values[column + 1] ?? 0) + size * fraction;
  }

  cover(strip: Strip | undefined, { from, to }: Stage): void {
    const { width, shares, values } = this;
    const scale = width / (to - from);
    this.clear();
    for (let cell = strip ? cellAt(strip, from) : 0; strip && cell < strip.count; cell++) {
      const start = Math.max(((strip.edges[cell] ?? 0) - from) * scale, 0);
      const end = Math.min(((strip.edges[cell + 1] ?? 0) - from) * scale, width);
      if (start >= width) break;
      readShares(strip, cell, shares);
      for (let i = 0; i < SHARES; i++) {
        const share = shares[i] ?? 0;
        if (!share) continue;
        this.present |= 1 << i;
        this.step(i * (width + 2), start, share);
        this.step(i * (width + 2), end, -share);
      }
    }
    for (let i = 0; i < SHARES; i++)
      for (
        let at = i * (width + 2), end = at + width, sum = 0;
        (this.present >> i) & 1 && at < end;
        at++
      )
        values[at] = sum += values[at] ?? 0;
  }

  add(other: Coverage, weight: number): void {
    const { values, width } = this;
    this.present |= other.present;
    for (let i = 0; i < CRITICAL_SHARE; i++)
      for (let at = i * (width + 2), end = at + width; (other.present >> i) & 1 && at < end; at++)
        values[at] = (values[at] ?? 0) + (other.values[at] ?? 0) * weight;
  }

  at(share: number, column: number): number {
    return this.values[share * (this.width + 2) + column] ?? 0;
  }
}

function pack(red: number, green: number, blue: number, alpha: number): number {
  return (alpha << 24) | (blue << 16) | (green << 8) | red;
}

/** Blue and orange would blend into mud, so the more even they are, the paler their blend is.
 * `colours` has the red, green and blue of each activity. */
function blendRow(
  coverage: Coverage,
  colours: Float32Array,
  pixels: Uint32Array,
  row: number,
): void {
  const { values, width, present } = coverage;
  const [evenRed, evenGreen, evenBlue] = EVEN;
  for (let column = 0, at = row * width; column < width; column++, at++) {
    const half = Math.min(values[column] ?? 0, values[WAITS * (width + 2) + column] ?? 0);
    let all = 2 * half;
    let red = all * evenRed;
    let green = all * evenGreen;
    let blue = all * evenBlue;
    for (let share = 0; share < CRITICAL_SHARE && present >> share; share++) {
      const part = (values[share * (width + 2) + column] ?? 0) - (share <= WAITS ? half : 0);
      if (part < 0.001) continue;
      red += part * (colours[3 * share] ?? 0);
      green += part * (colours[3 * share + 1] ?? 0);
      blue += part * (colours[3 * share + 2] ?? 0);
      all += part;
    }
    const scale = 1 / all;
    pixels[at] =
      all < 0.004 ? 0 : pack(red * scale, green * scale, blue * scale, all < 1 ? all * 255.9 : 255);
  }
}

/** Goes up line by line, which is the order of the pixels in memory. */
function stackRows(
  coverage: Coverage,
  colours: Rgb[],
  pixels: Uint32Array,
  top: number,
  height: number,
): void {
  const { values, width } = coverage;
  const packed = Int32Array.from([...colours.map((colour) => pack(...colour, 255)), 0]);
  const shares = new Uint8Array(width);
  const ends = values.slice(0, width);
  for (let y = 0; y < height; y++) {
    const level = (y + 0.5) / height;
    for (let column = 0, at = (top + height - 1 - y) * width; column < width; column++, at++) {
      let share = shares[column] ?? 0;
      while (share < CRITICAL_SHARE && (ends[column] ?? 0) < level) {
        shares[column] = ++share;
        ends[column] = (ends[column] ?? 0) + (values[share * (width + 2) + column] ?? 0);
      }
      pixels[at] = packed[share] ?? 0;
    }
  }
}

/** Pixels on their way to a canvas. They are kept, since fresh memory is slow. */
class Sheet {
  private canvas = document.createElement("canvas");
  private image = new ImageData(1, 1);

  /** The caller sets them all. */
  pixels(width: number, height: number): Uint32Array {
    if (this.image.width !== width || this.image.height !== height) {
      this.image = new ImageData(width, height);
      Object.assign(this.canvas, { width, height });
    }
    return new Uint32Array(this.image.data.buffer);
  }

  finished(): HTMLCanvasElement {
    this.canvas.getContext("2d", { willReadFrequently: true })?.putImageData(this.image, 0, 0);
    return this.canvas;
  }
}

const [rowSheet, summarySheet] = [new Sheet(), new Sheet()];

/** Where the critical path runs in a row, in pixels. */
export interface CriticalRun {
  row: Row;
  left: number;
  right: number;
  share: number;
}

function findCriticalRuns(coverage: Coverage, stage: Stage, row: Row, out: CriticalRun[]): void {
  const scale = (stage.right - stage.left) / coverage.width;
  for (
    let column = 0;
    (coverage.present >> CRITICAL_SHARE) & 1 && column < coverage.width;
    column++
  ) {
    const share = Math.round(4 * coverage.at(CRITICAL_SHARE, column)) / 4;
    const [last, left] = [out.at(-1), stage.left + column * scale];
    if (last?.row === row && last.share === share && last.right > left - 0.01)
      last.right = left + scale;
    else if (share > 0) out.push({ row, left, right: left + scale, share });
  }
}

export function paintBands(
  pen: CanvasRenderingContext2D,
  stage: Stage,
  picture: Picture,
  columns: number,
): CriticalRun[] {
  const { shown, left, top, bottom } = stage;
  const pixels = stage.right - left;
  const width = Math.ceil(Math.min(pixels, columns));
  const colours = ACTIVITIES.map(({ key }) => rgbOf(themed(key)));
  const height = bandHeight(stage);
  const tall = stage.rowHeight >= STACKED_ROW ? Math.round(height) : 1;
  const image = rowSheet.pixels(width, Math.max(tall * shown.length, 1));
  const channels = Float32Array.from(colours.flat());
  const [own, all] = [new Coverage(width), new Coverage(width)];
  const critical: CriticalRun[] = [];
  shown.forEach((row, i) => {
    own.cover(picture.strips.get(row.lane), stage);
    all.add(own, 1 / shown.length);
    findCriticalRuns(own, stage, row, critical);
    if (tall > 1) stackRows(own, colours, image, i * tall, tall);
    else blendRow(own, channels, image, i);
  });
  const source = rowSheet.finished();
  pen.save();
  pen.beginPath();
  pen.rect(left, top, pixels, bottom - top);
  pen.clip();
  pen.imageSmoothingEnabled = height < 1;
  if (shown[0] && height === stage.rowHeight)
    pen.drawImage(
      source,
      left,
      topOf(stage, shown[0]),
      pixels,
      shown.length * stage.stride * height,
    );
  else
    shown.forEach((row, i) =>
      pen.drawImage(
        source,
        0,
        i * tall,
        width,
        tall,
        left,
        Math.round(topOf(stage, row)),
        pixels,
        Math.round(height),
      ),
    );
  pen.restore();
  stackRows(all, colours, summarySheet.pixels(width, SUMMARY_HEIGHT), 0, SUMMARY_HEIGHT);
  pen.drawImage(summarySheet.finished(), left, AXIS, pixels, SUMMARY_HEIGHT);
  return critical;
}
