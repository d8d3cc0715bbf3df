// The timeline's handling of the mouse and the keyboard.
import type { Data } from "../data";
import { bytes, duration, moment } from "../format";
import { type Changes, choose, remember, type Span, spanText } from "../state";
import { outcomeOf } from "../step_parts";
import { hideTooltip, showTooltip } from "../tooltip";
import type { Painter } from "./painter";

const SHORTEST_ZOOM = 1000;

export class Controller {
  private pressed: { x: number; time: number } | null = null;
  private pendingZoom = 0;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly painter: Painter,
    private readonly data: Data,
  ) {
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pressed = { x: event.offsetX, time: painter.timeAt(event.offsetX) };
    };
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = () => {
      this.pressed = null;
      painter.paint();
    };
    canvas.onpointerleave = hideTooltip;
    canvas.onwheel = (event) => {
      event.preventDefault();
      hideTooltip();
      const shift = painter.timeAt(event.deltaX) - painter.timeAt(0);
      painter.zoom = [painter.zoom[0] + shift, painter.zoom[1] + shift];
      this.scale(1.002 ** event.deltaY, painter.timeAt(event.offsetX));
    };
    canvas.onkeydown = (event) => this.press(event);
  }

  // The time of the selected step, or else the selected range.
  get selection(): Span | null {
    const { selected, range } = this.painter.marks;
    if (selected === null) return range;
    const { start, end } = this.painter.timeline.bars[selected];
    return [start, end];
  }

  scale(factor: number, fixed = (this.painter.zoom[0] + this.painter.zoom[1]) / 2): void {
    const [start, end] = this.painter.zoom;
    const length = Math.max((end - start) * factor, SHORTEST_ZOOM);
    this.show(fixed - ((fixed - start) / (end - start)) * length, length);
  }

  show(start: number, length: number): void {
    const wall = Math.max(this.data.wall, SHORTEST_ZOOM);
    length = Math.min(Math.max(length, SHORTEST_ZOOM), wall);
    start = Math.min(Math.max(start, 0), wall - length);
    this.painter.zoom = [start, start + length];
    this.painter.paint();
    // Browsers limit how often the URL may change.
    clearTimeout(this.pendingZoom);
    const zoom = length < wall ? spanText(this.painter.zoom) : null;
    this.pendingZoom = window.setTimeout(() => this.canvas.isConnected && remember({ zoom }), 150);
  }

  zoomToSelection(): void {
    if (!this.selection) return;
    const [start, end] = this.selection;
    this.show(start - (end - start) / 20, 1.1 * (end - start));
  }

  // Selects a step, and pans to it if it is out of sight.
  goTo(step: number): void {
    const { start, wall } = this.data.steps[step];
    const [from, to] = this.painter.zoom;
    if (start > to || start + wall < from) this.pan(start + wall / 2 - (from + to) / 2);
    this.choose({ step });
  }

  private pan(by: number): void {
    const [start, end] = this.painter.zoom;
    this.show(start + by, end - start);
  }

  private choose(changes: Changes): void {
    choose({ ...changes, zoom: spanText(this.painter.zoom) });
  }

  private dragged({ offsetX }: PointerEvent): Span | null {
    if (!this.pressed || Math.abs(offsetX - this.pressed.x) < 4) return null;
    const time = this.painter.timeAt(offsetX);
    return [Math.min(time, this.pressed.time), Math.max(time, this.pressed.time)];
  }

  private move(event: PointerEvent): void {
    const range = this.dragged(event);
    if (this.pressed && event.shiftKey) {
      this.pan(this.pressed.time - this.painter.timeAt(event.offsetX));
    } else if (range) {
      this.painter.paint(range);
      showTooltip(event, duration(range[1] - range[0]));
    } else {
      this.describe(event);
    }
  }

  private describe(event: PointerEvent): void {
    const { painter } = this;
    const { phases, strings, steps } = this.data;
    const time = painter.timeAt(event.offsetX);
    const { bar } = painter.pick(event.offsetX, event.offsetY);
    if (bar === undefined) {
      const reading = painter.reading(event.offsetX, event.offsetY);
      if (reading)
        showTooltip(event, reading, `at ${moment(time, painter.timeAt(1) - painter.timeAt(0))}`);
      else hideTooltip();
      return;
    }
    const { name, start, end, step } = painter.timeline.bars[bar];
    const used =
      step === null ? "" : `, ${duration(steps[step].cpu)} of CPU, ${bytes(steps[step].peakRss)}`;
    const inner = painter.timeline
      .phasesAt(bar, time)
      .map((at) => `${strings[phases.name[at]]} (${duration(phases.end[at] - phases.start[at])})`);
    showTooltip(
      event,
      name,
      `${duration(end - start)} wall${used}`,
      inner.join(" › "),
      step !== null && outcomeOf(steps[step]),
      painter.timeline.chain.includes(bar) && "On the critical path",
    );
  }

  private release(event: PointerEvent): void {
    const { painter, data } = this;
    const range = this.dragged(event);
    const wasPressed = this.pressed !== null;
    this.pressed = null;
    if (event.shiftKey || !wasPressed) return;
    if (range) return this.choose({ range: spanText(range) });
    const { bar, isOnName } = painter.pick(event.offsetX, event.offsetY);
    const step = bar === undefined ? null : painter.timeline.bars[bar].step;
    // The first click selects a step, and a click on the selected step selects a phase of it.
    const wantsPhase =
      bar !== undefined && !isOnName && (step === null || step === painter.marks.selected);
    const phase = wantsPhase
      ? painter.timeline.phasesAt(bar, painter.timeAt(event.offsetX)).pop()
      : undefined;
    this.choose({
      step,
      phase: phase === undefined ? null : data.strings[data.phases.name[phase]],
    });
  }

  private press(event: KeyboardEvent): void {
    const length = this.painter.zoom[1] - this.painter.zoom[0];
    const count = this.data.steps.length;
    const { selected } = this.painter.marks;
    const step = (next: number): void => void (count > 0 && this.goTo(next % count));
    const actions: Partial<Record<string, () => void>> = {
      "+": () => this.scale(0.5),
      "=": () => this.scale(0.5),
      "-": () => this.scale(2),
      f: () => this.zoomToSelection(),
      ArrowLeft: () => this.pan(-length / 5),
      ArrowRight: () => this.pan(length / 5),
      ArrowUp: () => step((selected ?? 0) + count - 1),
      ArrowDown: () => step((selected ?? -1) + 1),
      Enter: () => this.choose({ range: spanText(this.painter.zoom) }),
      Escape: () => this.choose({ step: null, phase: null, range: null }),
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
