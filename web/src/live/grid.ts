// The cells of a field as rows and columns, and the subscripts that go with them.
import type { Axis, Extent, Field } from "./job";

/** The first and last index along an axis. */
export type Span = [first: number, last: number];

export function spanOf({ first, count, step }: Axis): Span {
  return [first, first + (count - 1) * step];
}

/** A range ends before its end in C, and at it in Fortran. */
export function subscriptsOf({ is_fortran }: Extent, parts: (Span | number)[]): string {
  const text = (part: Span | number): string =>
    typeof part === "number" ? `${part}` : `${part[0]}:${part[1] + (is_fortran ? 0 : 1)}`;
  return parts.map(text).join(", ");
}

export function withSubscripts(name: string, { is_fortran }: Extent, subscripts: string): string {
  return !subscripts ? name : is_fortran ? `${name}(${subscripts})` : `${name}[${subscripts}]`;
}

export class Grid {
  readonly rows: number;
  readonly columns: number;
  /** The numbers of the axes that run down and across. An array of one dimension is one row. */
  private shown: [down: number, across: number];

  constructor(readonly field: Field) {
    const open = field.axes.flatMap(({ is_fixed }, i) => (is_fixed ? [] : [i]));
    const [first = 1, second] = field.shape;
    [this.rows, this.columns] = second === undefined ? [1, first] : [first, second];
    this.shown = open.length < 2 ? [-1, open[0] ?? -1] : [open[0] ?? -1, open[1] ?? -1];
  }

  at(row: number, column: number): number {
    const { cells, is_fortran } = this.field;
    return cells[is_fortran ? column * this.rows + row : row * this.columns + column] ?? NaN;
  }

  /** The indices behind some cells, down (0) or across (1). */
  span(direction: 0 | 1, from: number, to = from): Span | undefined {
    const axis = this.field.axes[this.shown[direction]];
    const cells = direction ? this.columns : this.rows;
    const index = (cell: number): number => Math.ceil((cell * (axis?.count ?? 1)) / cells);
    return (
      axis && [axis.first + index(from) * axis.step, axis.first + (index(to + 1) - 1) * axis.step]
    );
  }

  /** Whether each cell is one element. */
  get isExact(): boolean {
    return this.field.axes.reduce((all, { count }) => all * count, 1) === this.rows * this.columns;
  }

  /** Those of a rectangle of cells. With `keepsAxes`, a single index stays a range. */
  subscripts(rows: Span, columns: Span, keepsAxes = false): string {
    const parts = this.field.axes.map((axis, i) => {
      const span =
        (i === this.shown[0] ? this.span(0, ...rows) : undefined) ??
        (i === this.shown[1] ? this.span(1, ...columns) : undefined) ??
        spanOf(axis);
      return axis.is_fixed || (span[0] === span[1] && !keepsAxes) ? span[0] : span;
    });
    return subscriptsOf(this.field, parts);
  }
}
