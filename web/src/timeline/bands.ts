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

/** Blue and orange would blend into mud, so the more even they are, the paler their blend is. */
function blendRow(
  coverage: Coverage,
  colours: Rgb[],
  pixels: Uint8ClampedArray,
  row: number,
): void {
  const used = colours.flatMap((colour, share) =>
    (coverage.present >> share) & 1 ? [{ colour, share }] : [],
  );
  for (let column = 0, at = 4 * row * coverage.width; column < coverage.width; column++, at += 4) {
    const even = 2 * Math.min(coverage.at(0, column), coverage.at(WAITS, column));
    let red = even * EVEN[0];
    let green = even * EVEN[1];
    let blue = even * EVEN[2];
    let all = even;
    for (const { colour, share } of used) {
      const part = coverage.at(share, column) - (share <= WAITS ? even / 2 : 0);
      red += part * colour[0];
      green += part * colour[1];
      blue += part * colour[2];
      all += part;
    }
    if (all < 0.004) continue;
    pixels[at] = red / all;
    pixels[at + 1] = green / all;
    pixels[at + 2] = blue / all;
    pixels[at + 3] = all * 255;
  }
}

function stackRows(
  coverage: Coverage,
  colours: Rgb[],
  image: ImageData,
  top: number,
  height: number,
): void {
  const pixels = new Uint32Array(image.data.buffer);
  const packed = colours.map(
    ([red, green, blue]) => (255 << 24) | (blue << 16) | (green << 8) | red,
  );
  for (let column = 0; column < coverage.width; column++)
    for (let share = 0, sum = 0, y = 0; share < CRITICAL_SHARE; share++) {
      sum += coverage.at(share, column);
      for (const end = Math.min(Math.round(sum * height), height); y < end; y++)
        pixels[(top + height - 1 - y) * coverage.width + column] = packed[share] ?? 0;
    }
}

const scratch = document.createElement("canvas");

function imageSource(image: ImageData): HTMLCanvasElement {
  [scratch.width, scratch.height] = [image.width, image.height];
  scratch.getContext("2d")?.putImageData(image, 0, 0);
  return scratch;
}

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
): CriticalRun[] {
  const { shown, left, top, bottom } = stage;
  const pixels = stage.right - left;
  const width = Math.ceil(Math.min(pixels, 400_000 / Math.max(shown.length, 1)));
  const colours = ACTIVITIES.map(({ key }) => rgbOf(themed(key)));
  const height = bandHeight(stage);
  const tall = stage.rowHeight >= STACKED_ROW ? Math.round(height) : 1;
  const image = new ImageData(width, Math.max(tall * shown.length, 1));
  const [own, all] = [new Coverage(width), new Coverage(width)];
  const critical: CriticalRun[] = [];
  shown.forEach((row, i) => {
    own.cover(picture.strips.get(row.lane), stage);
    all.add(own, 1 / shown.length);
    findCriticalRuns(own, stage, row, critical);
    if (tall > 1) stackRows(own, colours, image, i * tall, tall);
    else blendRow(own, colours, image.data, i);
  });
  const source = imageSource(image);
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
  const summary = new ImageData(width, SUMMARY_HEIGHT);
  stackRows(all, colours, summary, 0, SUMMARY_HEIGHT);
  pen.drawImage(imageSource(summary), left, AXIS, pixels, SUMMARY_HEIGHT);
  return critical;
}
