import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { heatScale, rgbOf, themed } from "../ui/canvas";
import { hideTip, showTip } from "../ui/tooltip";
import { figure } from "./desk";
import { withSubscripts, type Grid, type Span } from "./grid";

const SHADES = 256;
const MOST_IN_LEGEND = 16;
/** Okabe and Ito's, which colour-blind readers can tell apart. */
const RANK_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"];

type Cell = [row: number, column: number];

function pixelOf([red = 0, green = 0, blue = 0]: number[]): number {
  return (255 << 24) | (blue << 16) | (green << 8) | red;
}

/** Further rounds of the colours are paler, or darker. */
function colourOfRank(rank: number): number[] {
  const round = Math.floor(rank / RANK_COLOURS.length) % 3;
  const colour = rgbOf(RANK_COLOURS[rank % RANK_COLOURS.length] ?? "#888");
  return colour.map((part) => Math.round([part, (part + 255) / 2, part * 0.6][round] ?? part));
}

function rangeOf(cells: Float64Array): { least: number; most: number; hasNan: boolean } {
  let [least, most, hasNan] = [Infinity, -Infinity, false];
  for (let i = 0; i < cells.length; i++) {
    const value = cells[i] ?? 0;
    if (!Number.isFinite(value)) {
      hasNan = true;
    } else {
      if (value < least) least = value;
      if (value > most) most = value;
    }
  }
  return { least, most, hasNan };
}

function paint(canvas: HTMLCanvasElement, grid: Grid, pixelFor: (value: number) => number): void {
  const { rows, columns } = grid;
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (let row = 0; row < rows; row++)
    for (let column = 0; column < columns; column++)
      pixels[row * columns + column] = pixelFor(grid.at(row, column));
  if (canvas.width !== columns || canvas.height !== rows)
    [canvas.width, canvas.height] = [columns, rows];
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

function shader(least: number, most: number): (value: number) => number {
  const scale = heatScale();
  const shades = Int32Array.from({ length: SHADES }, (_, i) =>
    pixelOf(
      scale(i / (SHADES - 1))
        .match(/\d+/g)
        ?.map(Number) ?? [],
    ),
  );
  const bad = pixelOf(rgbOf(themed("waiting")));
  const factor = (SHADES - 1) / (most - least || 1);
  return (value) =>
    Number.isFinite(value) ? (shades[Math.round((value - least) * factor)] ?? bad) : bad;
}

function RankLegend({ cells }: { cells: Float64Array }): JSX.Element {
  const ranks = [...new Set(cells)].sort((a, b) => a - b);
  return (
    <>
      {ranks.slice(0, MOST_IN_LEGEND).map((rank) => (
        <span key={rank}>
          <i class="swatch" style={{ background: `rgb(${colourOfRank(rank).join()})` }} />
          rank {rank}
        </span>
      ))}
      {ranks.length > MOST_IN_LEGEND && `and ${ranks.length - MOST_IN_LEGEND} more`}
    </>
  );
}

function between(a: number, b: number): Span {
  return [Math.min(a, b), Math.max(a, b)];
}

export function HeatMap(props: {
  name: string;
  grid: Grid;
  showsOwners: boolean;
  theme?: string;
  onZoom: (subscripts: string | null) => void;
}): JSX.Element {
  const { grid, showsOwners } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const [drag, setDrag] = useState<[from: Cell, to: Cell]>();
  const { least, most, hasNan } = useMemo(() => rangeOf(grid.field.cells), [grid.field]);
  useLayoutEffect(() => {
    const known: number[] = [];
    const ofRank = (rank: number): number => (known[rank] ??= pixelOf(colourOfRank(rank)));
    if (canvas.current) paint(canvas.current, grid, showsOwners ? ofRank : shader(least, most));
  }, [grid.field, props.theme]);

  const cellAt = ({ clientX, clientY }: MouseEvent): Cell => {
    const { left, top, width, height } = canvas.current?.getBoundingClientRect() ?? new DOMRect();
    const pick = (fraction: number, cells: number): number =>
      Math.min(Math.max(Math.floor(fraction * cells), 0), cells - 1);
    return [
      pick((clientY - top) / height, grid.rows),
      pick((clientX - left) / width, grid.columns),
    ];
  };
  const move = (event: MouseEvent): void => {
    const [row, column] = cellAt(event);
    const element = withSubscripts(
      props.name,
      grid.field,
      grid.subscripts([row, row], [column, column]),
    );
    const value = figure(grid.at(row, column), 7);
    showTip(
      event,
      showsOwners
        ? `${element} is on rank ${value}`
        : `${element} ${grid.isExact ? "=" : "has the mean"} ${value}`,
    );
    if (drag) setDrag([drag[0], [row, column]]);
  };
  const rows = drag && between(drag[0][0], drag[1][0]);
  const columns = drag && between(drag[0][1], drag[1][1]);
  const release = (): void => {
    if (rows && columns && (rows[0] < rows[1] || columns[0] < columns[1]))
      props.onZoom(grid.subscripts(rows, columns, true));
    setDrag(undefined);
  };
  const percent = (cells: number, all: number): string => `${(100 * cells) / all}%`;
  const lengthOf = (direction: 0 | 1, cells: number): number => {
    const [first, last] = grid.span(direction, 0, cells - 1) ?? [0, 0];
    return last - first + 1;
  };
  const aspect = Math.min(Math.max(lengthOf(1, grid.columns) / lengthOf(0, grid.rows), 0.25), 8);
  return (
    <>
      <div
        class="heat-map"
        style={{ aspectRatio: aspect, maxWidth: `max(240px, ${aspect} * (100vh - 320px))` }}
      >
        <canvas
          ref={canvas}
          role="img"
          aria-label={showsOwners ? "Owners" : "Heat map"}
          data-visit={grid.field.visit}
          onPointerDown={(event) => {
            event.currentTarget.setPointerCapture(event.pointerId);
            setDrag([cellAt(event), cellAt(event)]);
          }}
          onPointerMove={move}
          onPointerUp={release}
          onPointerLeave={hideTip}
          onDblClick={() => props.onZoom(null)}
        />
        {rows && columns && (
          <i
            style={{
              top: percent(rows[0], grid.rows),
              height: percent(rows[1] - rows[0] + 1, grid.rows),
              left: percent(columns[0], grid.columns),
              width: percent(columns[1] - columns[0] + 1, grid.columns),
            }}
          />
        )}
      </div>
      <div class="legend">
        {showsOwners ? (
          <RankLegend cells={grid.field.cells} />
        ) : (
          least <= most && (
            <span>
              {figure(least)} <i class="heat-key" /> {figure(most)}
            </span>
          )
        )}
        {hasNan && (
          <span>
            <i class="swatch" style={{ background: "var(--waiting)" }} />
            not finite
          </span>
        )}
        <span>Drag to zoom; a double click shows all.</span>
      </div>
    </>
  );
}
