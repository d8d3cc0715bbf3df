import { categoryColor, themeColor } from "./colors";
import { moment } from "./format";
import type { Span } from "./state";
import type { Bar, Counter, Stripe, Timeline } from "./timeline_model";

const AXIS_PIXELS = 22;
const COUNTER_PIXELS = 74;
const TEXT_PIXELS = 18;
const DIMMED = 0.4;

export class Painter {
  private readonly context: CanvasRenderingContext2D;
  private readonly laneHeight: number;
  // The height of the name above a lane's phases, or 0 if lanes are too low to show names.
  private readonly nameHeight: number;
  private readonly lanesTop: number;
  private readonly height: number;
  private width = 1;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly timeline: Timeline,
    public zoom: Span,
  ) {
    this.context = canvas.getContext("2d") as CanvasRenderingContext2D;
    const lanes = Math.max(timeline.lanes, 1);
    this.laneHeight = Math.min(Math.max(Math.floor(460 / lanes), Math.min(3, 8000 / lanes)), 52);
    this.nameHeight = this.laneHeight >= 28 ? TEXT_PIXELS : 0;
    this.lanesTop = AXIS_PIXELS + timeline.counters.length * COUNTER_PIXELS + 10;
    this.height = this.lanesTop + lanes * this.laneHeight;
    canvas.style.height = `${this.height}px`;
  }

  timeAt(x: number): number {
    return this.zoom[0] + (x / this.width) * (this.zoom[1] - this.zoom[0]);
  }

  pick(x: number, y: number): { bar?: Bar; stripe?: Stripe } {
    const lane = Math.floor((y - this.lanesTop) / this.laneHeight);
    const [from, to] = [this.timeAt(x - 1), this.timeAt(x + 1)];
    const isUnder = ({ start, end }: Bar | Stripe): boolean => start <= to && from <= end;
    const at = this.timeline.bars.findIndex((each) => each.lane === lane && isUnder(each));
    const bar = this.timeline.bars[at] as Bar | undefined;
    if (!bar || y < this.laneTop(bar) + this.nameHeight) return { bar };
    const stripe = this.timeline.stripesOf(at).filter(isUnder).pop();
    return { bar, stripe: this.nameHeight > 0 ? stripe : undefined };
  }

  paint(range: Span | null): void {
    const { canvas, context } = this;
    this.width = Math.max(canvas.clientWidth, 1);
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    this.paintAxis();
    this.timeline.counters.forEach((counter, at) =>
      this.paintCounter(counter, AXIS_PIXELS + at * COUNTER_PIXELS),
    );
    this.paintBars();
    const dim = themeColor("dim");
    this.timeline.bars.forEach((bar, at) => this.isVisible(bar) && this.paintStripes(bar, at, dim));
    if (!range) return;
    const [left, width] = this.extent(...range);
    context.fillStyle = context.strokeStyle = themeColor("accent");
    context.globalAlpha = 0.14;
    context.fillRect(left, 0, width, this.height);
    context.globalAlpha = 1;
    context.strokeRect(left, -1, width, this.height + 2);
  }

  private xOf(time: number): number {
    return ((time - this.zoom[0]) / (this.zoom[1] - this.zoom[0])) * this.width;
  }

  private extent(start: number, end: number): [left: number, width: number] {
    const left = Math.max(this.xOf(start), -2);
    return [left, Math.max(Math.min(this.xOf(end), this.width + 2) - left, 1)];
  }

  private isVisible({ start, end }: Bar | Stripe): boolean {
    return start <= this.zoom[1] && this.zoom[0] <= end;
  }

  private laneTop(bar: Bar): number {
    return this.lanesTop + bar.lane * this.laneHeight;
  }

  private get barHeight(): number {
    return this.laneHeight * 0.9;
  }

  private paintAxis(): void {
    const least = this.timeAt(110) - this.timeAt(0);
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

  // Each pixel column shows the counter's mean over the time that the column covers.
  private paintCounter({ title, times, values, most }: Counter, top: number): void {
    const { context } = this;
    context.fillStyle = themeColor("faint");
    context.globalAlpha = 0.45;
    for (let x = 0, at = 0; x < this.width; x++) {
      const [from, to] = [this.timeAt(x), this.timeAt(x + 1)];
      let area = 0;
      for (; at < times.length; at++) {
        const end = times[at + 1] ?? this.timeline.wall;
        area += values[at] * Math.max(Math.min(end, to) - Math.max(times[at], from), 0);
        if (end >= to) break;
      }
      const height = Math.min(area / (to - from) / most, 1) * (COUNTER_PIXELS - TEXT_PIXELS - 4);
      context.fillRect(x, top + COUNTER_PIXELS - height, 1, height);
    }
    context.globalAlpha = 1;
    context.fillStyle = themeColor("ink");
    context.fillText(title, 4, top + 16);
  }

  private paintBars(): void {
    const { context } = this;
    const [ink, rule, warning] = [themeColor("ink"), themeColor("rule"), themeColor("warning")];
    for (const bar of this.timeline.bars.filter((each) => this.isVisible(each))) {
      const [left, whole] = this.extent(bar.start, bar.end);
      const [top, width] = [this.laneTop(bar), Math.max(whole - 1, 1)];
      context.globalAlpha = bar.isChosen ? 1 : DIMMED;
      context.fillStyle = rule;
      context.fillRect(left, top, width, this.barHeight);
      context.fillStyle = bar.hasFailed ? warning : ink;
      if (bar.isOnChain || bar.hasFailed) context.fillRect(left, top - 1, width, 2);
      if (this.nameHeight === 0 || width < 30) continue;
      const fits = Math.floor((width - 8) / 6.4);
      const file =
        bar.name.length > fits ? bar.name.slice(bar.name.lastIndexOf("/") + 1) : bar.name;
      const name = file.length > fits ? `${file.slice(0, fits - 1)}…` : file;
      context.fillText(name, left + 4, top + 14, width - 8);
    }
  }

  private paintStripes(bar: Bar, at: number, dim: string): void {
    const { context, timeline } = this;
    const isWide = this.extent(bar.start, bar.end)[1] > 3;
    const key = isWide ? undefined : timeline.mainKeyOf(at);
    const stripes = isWide ? timeline.stripesOf(at) : key === undefined ? [] : [{ ...bar, key }];
    // When many thin stripes of one colour fall on the same pixel, only the first is painted,
    // faintly.
    let lastThin = "";
    for (const stripe of stripes.filter((each) => this.isVisible(each))) {
      const [left, width] = this.extent(stripe.start, stripe.end);
      const spot = `${Math.floor(left)} ${stripe.key}`;
      if (width === 1 && lastThin === spot) continue;
      if (width === 1) lastThin = spot;
      context.globalAlpha = width === 1 ? Math.max(this.xOf(stripe.end) - left, 0.2) : 1;
      context.fillStyle = categoryColor(stripe.key, stripe.isChosen ? undefined : dim);
      context.fillRect(
        left,
        this.laneTop(bar) + this.nameHeight,
        width,
        this.barHeight - this.nameHeight,
      );
    }
  }
}
