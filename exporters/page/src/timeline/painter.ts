// Draws a timeline on a canvas, and finds what is at a point of it.
import { categoryColor, themeColor } from "../colors";
import { baseName, moment } from "../format";
import type { Span } from "../state";
import { Coverage, faintOf } from "./coverage";
import type { Bar, Counter, Timeline } from "./model";

const AXIS_PIXELS = 22;
const COUNTER_PIXELS = 56;
const TEXT_PIXELS = 18;
const CHAIN_PIXELS = 38;
const TALLEST_LANE = 52;

interface Lane {
  top: number;
  height: number;
  bars: number[];
}

export interface Marks {
  range: Span | null;
  selected: number | null;
  // The other bars are drawn faintly.
  stands: (bar: number) => boolean;
}

export function keyColor(timeline: Timeline, key: number, lightness?: string): string {
  return key === 0 ? themeColor("idle") : categoryColor(timeline.keys[key], lightness);
}

export class Painter {
  marks: Marks = { range: null, selected: null, stands: () => true };
  private readonly context: CanvasRenderingContext2D;
  private readonly lanes: Lane[] = [];
  // The lanes, and above them the critical path's own.
  private readonly rows: Lane[];
  private readonly height: number;
  private width = 1;

  // The lanes share `room` pixels, unless they would be too thin to see.
  constructor(
    private readonly canvas: HTMLCanvasElement,
    readonly timeline: Timeline,
    public zoom: Span,
    room: number,
  ) {
    this.context = canvas.getContext("2d") as CanvasRenderingContext2D;
    let top = AXIS_PIXELS + timeline.counters.length * COUNTER_PIXELS + 8;
    const own =
      timeline.chain.length > 0
        ? [{ top: top + TEXT_PIXELS, height: CHAIN_PIXELS, bars: timeline.chain }]
        : [];
    top += own.length * (CHAIN_PIXELS + 2 * TEXT_PIXELS);
    const count = timeline.bars.reduce((most, bar) => Math.max(most, bar.lane + 1), 1);
    const height = Math.min(
      Math.max(Math.floor(room / count), Math.min(3, 8000 / count)),
      TALLEST_LANE,
    );
    for (let lane = 0; lane < count; lane++)
      this.lanes.push({ top: top + lane * height, height, bars: [] });
    timeline.bars.forEach((bar, at) => this.lanes[bar.lane].bars.push(at));
    this.rows = [...own, ...this.lanes];
    this.height = Math.ceil(top + count * height) + 2;
    canvas.style.height = `${this.height}px`;
    new ResizeObserver(() => canvas.isConnected && this.paint()).observe(canvas);
  }

  timeAt(x: number): number {
    return this.zoom[0] + (x / this.width) * (this.zoom[1] - this.zoom[0]);
  }

  // Returns the bar that is at the point, or else one that is within two pixels of it. It is on the
  // bar's name, and not on its phases, if `isOnName`.
  pick(x: number, y: number): { bar?: number; isOnName?: boolean } {
    const row = this.rows.find(({ top, height }) => top <= y && y < top + height);
    const near = (pixels: number): number | undefined =>
      row?.bars.find((at) => this.overlaps(at, this.timeAt(x - pixels), this.timeAt(x + pixels)));
    return {
      bar: near(0) ?? near(2),
      isOnName: row && (y < row.top + this.nameHeight(row) || this.nameHeight(row) === 0),
    };
  }

  // What the counter at the point reads there.
  reading(x: number, y: number): string | undefined {
    const counter = this.timeline.counters[Math.floor((y - AXIS_PIXELS) / COUNTER_PIXELS)] as
      Counter | undefined;
    return counter?.text(this.means(counter)[Math.floor(x)] ?? 0);
  }

  paint(range = this.marks.range): void {
    const { canvas, context, timeline } = this;
    this.width = Math.max(canvas.clientWidth, 1);
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    this.paintAxis();
    timeline.counters.forEach((counter, at) =>
      this.paintCounter(counter, AXIS_PIXELS + at * COUNTER_PIXELS),
    );
    this.paintPhases();
    for (const row of this.rows) this.paintNames(row);
    this.paintChain();
    timeline.bars.forEach((bar, at) => bar.hasFailed && this.outline(at, themeColor("warning"), 2));
    if (this.marks.selected !== null) this.outline(this.marks.selected, themeColor("accent"), 3);
    if (!range) return;
    // What lies outside the range is veiled, so that the colours in it stay those of the legend.
    const [left, width] = this.extent(...range);
    context.fillStyle = themeColor("card");
    context.globalAlpha = 0.6;
    context.fillRect(0, AXIS_PIXELS, left, this.height);
    context.fillRect(left + width, AXIS_PIXELS, this.width, this.height);
    context.globalAlpha = 1;
    context.strokeStyle = themeColor("accent");
    context.lineWidth = 1;
    context.strokeRect(left, -1, width, this.height + 2);
  }

  private xOf(time: number): number {
    return ((time - this.zoom[0]) / (this.zoom[1] - this.zoom[0])) * this.width;
  }

  private extent(start: number, end: number): [left: number, width: number] {
    const left = Math.max(this.xOf(start), -4);
    return [left, Math.max(Math.min(this.xOf(end), this.width + 4) - left, 1)];
  }

  private overlaps(bar: number, from: number, to: number): boolean {
    const { start, end } = this.timeline.bars[bar];
    return start <= to && from <= end;
  }

  // The height of the name above a lane's phases, or 0 if the lane is too low for that.
  private nameHeight({ height }: Lane): number {
    return height >= 28 ? TEXT_PIXELS : 0;
  }

  private barHeight({ height }: Lane): number {
    return height - (height >= 28 ? 4 : height >= 3 ? 1 : 0);
  }

  private paintAxis(): void {
    const least = this.timeAt(90) - this.timeAt(0);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    for (let tick = Math.ceil(this.zoom[0] / step); tick * step < this.zoom[1]; tick++) {
      const x = Math.round(this.xOf(tick * step));
      this.context.fillStyle = themeColor("rule");
      this.context.fillRect(x, 0, 1, this.height);
      this.context.fillStyle = themeColor("faint");
      this.context.fillText(moment(tick * step, step), x + 4, 12);
    }
  }

  // For each column of pixels, the counter's mean over the time that the column covers.
  private means({ times, values }: Counter): Float64Array {
    let at = 0;
    return new Float64Array(this.width).map((_, x) => {
      const [from, to] = [this.timeAt(x), this.timeAt(x + 1)];
      let area = 0;
      for (; at < times.length; at++) {
        const end = at + 1 < times.length ? times[at + 1] : this.timeline.wall;
        area += values[at] * Math.max(Math.min(end, to) - Math.max(times[at], from), 0);
        if (end >= to) break;
      }
      return area / (to - from);
    });
  }

  private paintCounter(counter: Counter, top: number): void {
    const { context } = this;
    context.fillStyle = themeColor("faint");
    context.fillText(counter.title, 4, top + 14);
    context.globalAlpha = 0.4;
    this.means(counter).forEach((mean, x) => {
      const height = Math.min(mean / counter.most, 1) * (COUNTER_PIXELS - TEXT_PIXELS - 2);
      context.fillRect(x, top + COUNTER_PIXELS - height, 1, height);
    });
    context.globalAlpha = 1;
  }

  // This draws on whole pixels of the device, so that no edge is blended either.
  private paintPhases(): void {
    const { context, timeline, canvas } = this;
    const dim = themeColor("dim");
    const colors = timeline.keys.flatMap((_, key) => [
      keyColor(timeline, key),
      keyColor(timeline, key, dim),
    ]);
    const coverage = new Coverage(canvas.width, colors.length);
    const [origin, scale] = [this.zoom[0], canvas.width / (this.zoom[1] - this.zoom[0])];
    context.save();
    context.resetTransform();
    for (const row of this.rows) {
      for (const bar of row.bars) {
        if (!this.overlaps(bar, ...this.zoom)) continue;
        const shade = this.marks.stands(bar) ? (paint: number): number => paint : faintOf;
        timeline.cover(bar, (start, end, paint, liesOn) =>
          coverage.add(
            (start - origin) * scale,
            (end - origin) * scale,
            shade(paint),
            liesOn === null ? null : shade(liesOn),
          ),
        );
      }
      const top = Math.round(row.top * devicePixelRatio);
      const height = Math.max(Math.round(this.barHeight(row) * devicePixelRatio), 1);
      coverage.drain((column, count, paint) => {
        context.fillStyle = colors[paint];
        context.fillRect(column, top, count, height);
      });
    }
    context.restore();
  }

  // Parts the bars that are wide enough, and names them.
  private paintNames(row: Lane): void {
    const { context } = this;
    const [ink, faint, idle, gap] = (["ink", "faint", "idle", "card"] as const).map(themeColor);
    const [height, hasStrip] = [this.barHeight(row), this.nameHeight(row) > 0];
    for (const at of row.bars) {
      const bar = this.timeline.bars[at];
      const [left, width] = this.extent(bar.start, bar.end);
      if (width < 5 || !this.overlaps(at, ...this.zoom)) continue;
      const [from, to] = [Math.floor(left), Math.floor(left + width)];
      context.fillStyle = idle;
      if (hasStrip) context.fillRect(from, row.top, to - from, TEXT_PIXELS);
      context.fillStyle = gap;
      context.fillRect(to, row.top, 1, height);
      if (height < 13 || width < 34) continue;
      const fits = Math.floor((width - 8) / 6.6);
      const file = bar.name.length > fits ? baseName(bar.name) : bar.name;
      context.fillStyle = !this.marks.stands(at) ? faint : hasStrip ? ink : "white";
      const y = row.top + (hasStrip ? 13 : height / 2 + 4);
      context.fillText(
        file.length > fits ? `${file.slice(0, fits - 1)}…` : file,
        left + 4,
        y,
        width - 8,
      );
    }
  }

  private middleOf(bar: Bar): number {
    const lane = this.lanes[bar.lane];
    return lane.top + this.barHeight(lane) / 2;
  }

  // Outlines the steps of the critical path in their lanes, and joins each to the next.
  private paintChain(): void {
    const { context } = this;
    const { chain, bars } = this.timeline;
    if (chain.length === 0) return;
    context.fillStyle = themeColor("faint");
    context.fillText("Critical path", 4, this.rows[0].top - 5);
    context.fillText("Steps", 4, this.lanes[0].top - 5);
    const ink = themeColor("ink");
    for (const at of chain)
      if (this.extent(bars[at].start, bars[at].end)[1] > 3) this.outline(at, ink, 1.5);
    context.strokeStyle = ink;
    context.lineWidth = 1;
    context.setLineDash([3, 3]);
    context.beginPath();
    chain.slice(1).forEach((at, before) => {
      const [from, to] = [bars[chain[before]], bars[at]];
      const [left, right] = [this.xOf(from.end), this.xOf(to.start)];
      if (right < 0 || left > this.width || this.xOf(to.end) - this.xOf(from.start) < 4) return;
      context.moveTo(Math.max(left, -1), this.middleOf(from));
      context.lineTo(Math.max(left, -1), this.middleOf(to));
      context.lineTo(Math.min(right, this.width), this.middleOf(to));
    });
    context.stroke();
    context.setLineDash([]);
  }

  private outline(at: number, color: string, thickness: number): void {
    if (!this.overlaps(at, ...this.zoom)) return;
    const bar = this.timeline.bars[at];
    const lane = this.lanes[bar.lane];
    const [left, width] = this.extent(bar.start, bar.end);
    this.context.strokeStyle = color;
    this.context.lineWidth = thickness;
    this.context.strokeRect(left, lane.top, width, this.barHeight(lane));
  }
}
