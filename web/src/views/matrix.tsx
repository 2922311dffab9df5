import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { amount, type Cell, type Cube } from "../data/cube";
import { blockText, rangesText } from "../data/ranges";
import { bytes, count, listed, plural } from "../format";
import { go } from "../state";
import { heatScale, penOf, themed, useSize } from "../ui/canvas";
import { tip } from "../ui/tooltip";

const MARGIN = 52;
const LARGEST_CELL = 96;
const NEIGHBOURS = 16;

interface Props {
  cube: Cube;
  origins: number[];
  ranks: number;
  measure: "bytes" | "messages";
}

interface Grid {
  rows: number[];
  columns: number[];
  cellWidth: number;
  cellHeight: number;
}

function gridOf({ cube, origins }: Props, room: number): Grid {
  const sorted = (ranks: number[]): number[] => [...new Set(ranks)].sort((a, b) => a - b);
  const rows = sorted(origins.map((rank) => rank - (rank % cube.block)));
  const columns = sorted([...rows, ...cube.cells.map((cell) => amount(cell, "target"))]);
  const side = Math.max(Math.min(room, innerHeight - 300), 240) - MARGIN;
  const cellWidth = Math.min(side / columns.length, LARGEST_CELL);
  const cellHeight = Math.min(Math.max(cellWidth, 14), side / rows.length);
  return { rows, columns, cellWidth, cellHeight };
}

function drawAxes(
  pen: CanvasRenderingContext2D,
  { rows, columns, cellWidth, cellHeight }: Grid,
): void {
  const every = (cell: number, room: number): number =>
    2 ** Math.ceil(Math.log2(Math.max(room / cell, 1)));
  pen.fillStyle = themed("faint");
  pen.textAlign = "center";
  pen.fillText("to rank", MARGIN + (columns.length * cellWidth) / 2, MARGIN - 30);
  columns.forEach((rank, i) => {
    if (i % every(cellWidth, 34) === 0)
      pen.fillText(`${rank}`, MARGIN + (i + 0.5) * cellWidth, MARGIN - 10);
  });
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText("from rank", -MARGIN - (rows.length * cellHeight) / 2, 7);
  pen.restore();
  pen.textAlign = "right";
  rows.forEach((rank, i) => {
    if (i % every(cellHeight, 20) === 0)
      pen.fillText(`${rank}`, MARGIN - 6, MARGIN + (i + 0.5) * cellHeight);
  });
}

function drawCells(
  pen: CanvasRenderingContext2D,
  grid: Grid,
  { cube, measure }: Props,
  most: number,
): void {
  const { rows, columns, cellWidth, cellHeight } = grid;
  const rowOf = new Map(rows.map((rank, i) => [rank, i]));
  const columnOf = new Map(columns.map((rank, i) => [rank, i]));
  const colour = heatScale();
  const inks = [themed("text"), themed("surface")];
  const gap = cellWidth > 10 ? 1 : 0;
  pen.fillStyle = themed("page");
  pen.fillRect(MARGIN, MARGIN, columns.length * cellWidth, rows.length * cellHeight);
  pen.textAlign = "center";
  // The largest come last, to stay in sight where cells are smaller than a pixel.
  for (const cell of cube.cells.toSorted((a, b) => amount(a, measure) - amount(b, measure))) {
    const x = MARGIN + (columnOf.get(amount(cell, "target")) ?? 0) * cellWidth;
    const y = MARGIN + (rowOf.get(amount(cell, "rank")) ?? 0) * cellHeight;
    const value = amount(cell, measure);
    pen.fillStyle = colour(0.12 + (0.88 * value) / most);
    pen.fillRect(x, y, Math.max(cellWidth - gap, 1), Math.max(cellHeight - gap, 1));
    if (cellWidth < 56) continue;
    pen.fillStyle = inks[Number(value > most * 0.45)] ?? "";
    const text = measure === "bytes" ? bytes(value) : count(value);
    pen.fillText(text, x + cellWidth / 2, y + cellHeight / 2, cellWidth - 4);
  }
}

export function Matrix(props: Props): JSX.Element {
  const { cube, measure, ranks } = props;
  const holder = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const grid = gridOf(props, useSize(holder).width);
  const width = Math.ceil(MARGIN + grid.columns.length * grid.cellWidth + 12);
  const height = Math.ceil(MARGIN + Math.max(grid.rows.length * grid.cellHeight, 40));
  const most = cube.cells.reduce((largest, cell) => Math.max(largest, amount(cell, measure)), 1);
  useLayoutEffect(() => {
    const pen = canvas.current && penOf(canvas.current, { width, height });
    if (!pen) return;
    drawCells(pen, grid, props, most);
    drawAxes(pen, grid);
  });
  const pairAt = ({ offsetX, offsetY }: MouseEvent): number[] => {
    const from = grid.rows[Math.floor((offsetY - MARGIN) / grid.cellHeight)];
    const to = grid.columns[Math.floor((offsetX - MARGIN) / grid.cellWidth)];
    return from === undefined || to === undefined ? [] : [from, to];
  };
  const describe = (event: MouseEvent): string => {
    const pair = pairAt(event);
    const isPair = (cell: Cell): boolean => cell.rank === pair[0] && cell.target === pair[1];
    const cell = cube.cells.find(isPair);
    const names = pair.map((rank) => listed("rank", blockText(rank, cube.block, ranks)));
    const figures = `${plural(amount(cell, "messages"), "message")}, ${bytes(amount(cell, "bytes"))}`;
    return pair.length ? `${names.join(" → ")}: ${figures}` : "";
  };
  const canZoom = grid.rows.length > 2 * NEIGHBOURS;
  const zoom = (event: MouseEvent): void => {
    const [from] = pairAt(event);
    if (from === undefined || !canZoom) return;
    const near = props.origins.filter((rank) => Math.abs(rank - from) < NEIGHBOURS * cube.block);
    go({ ranks: rangesText(near) });
  };
  return (
    <div ref={holder} class="matrix">
      <canvas
        ref={canvas}
        role="img"
        aria-label="Traffic from rank to rank"
        style={{ width: `${width}px`, height: `${height}px` }}
        onClick={zoom}
        {...tip(describe)}
      />
      <div class="legend">
        <span>
          0 <i class="heat-key" /> {measure === "bytes" ? bytes(most) : count(most)}
        </span>
        {canZoom && <span>Click to look at the senders nearby.</span>}
      </div>
    </div>
  );
}
