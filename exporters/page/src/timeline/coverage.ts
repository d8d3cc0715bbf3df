// Chooses the colour of each column of pixels in a lane.
//
// Zoomed out, many phases share a column. Drawing them over each other would blend their colours
// into ones that mean nothing. So each column sums the time that each paint covers in it, and takes
// the paint with the most. A nested phase takes its time away from the paint that it lies on.

export type Cover = (start: number, end: number, paint: number, liesOn: number | null) => void;

// A paint is a key of the legend, either plain or faint.
export function paintOf(key: number, isFaint: boolean): number {
  return 2 * key + Number(isFaint);
}

export function faintOf(paint: number): number {
  return paint | 1;
}

export class Coverage {
  private readonly sums: Float64Array;
  private first = Infinity;
  private last = -1;

  constructor(
    private readonly columns: number,
    private readonly paints: number,
  ) {
    this.sums = new Float64Array(columns * paints);
  }

  // `from` and `to` are in columns, and need not be whole.
  add(from: number, to: number, paint: number, liesOn: number | null): void {
    const { sums, paints } = this;
    from = Math.max(from, 0);
    to = Math.min(to, this.columns);
    if (from >= to) return;
    this.first = Math.min(this.first, Math.floor(from));
    this.last = Math.max(this.last, Math.ceil(to) - 1);
    for (let column = Math.floor(from); column < to; column++) {
      const part = Math.min(to, column + 1) - Math.max(from, column);
      sums[column * paints + paint] += part;
      if (liesOn !== null) sums[column * paints + liesOn] -= part;
    }
  }

  // Reports each run of columns that have the same paint, and then starts anew.
  drain(visit: (column: number, count: number, paint: number) => void): void {
    const { sums, paints, first, last } = this;
    for (let column = first, runStart = first, runPaint = -1; column <= last + 1; column++) {
      let [best, most] = [-1, 0];
      for (let paint = 0; paint < paints && column <= last; paint++) {
        if (sums[column * paints + paint] <= most) continue;
        most = sums[column * paints + paint];
        best = paint;
      }
      if (best === runPaint) continue;
      if (runPaint >= 0) visit(runStart, column - runStart, runPaint);
      [runStart, runPaint] = [column, best];
    }
    if (last >= 0) sums.fill(0, first * paints, (last + 1) * paints);
    [this.first, this.last] = [Infinity, -1];
  }
}
