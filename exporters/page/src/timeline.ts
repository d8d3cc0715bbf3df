// The timeline view, and its handling of the mouse and the keyboard.
import { categoryColor } from "./colors";
import type { Data, Step } from "./data";
import { card, facts, html, keyed, missing } from "./dom";
import type { Filter } from "./filter";
import { bytes, duration } from "./format";
import { choose, chosenSpan, remember, type Span, spanText } from "./state";
import { outcomeOf } from "./tables";
import { timelineOf } from "./timeline_model";
import { Painter } from "./timeline_painter";

const SHORTEST_ZOOM = 1000;
const MAX_LEGEND_KEYS = 12;
const HELP =
  "Click a step or a phase to choose it, or drag over a range. Scroll to zoom; hold Shift and drag to pan. " +
  "Keys: + and − zoom, ← and → pan, ↑ and ↓ choose a step, Enter chooses what is in view.";

function stepCard(step: Step): HTMLElement {
  const pairs: [string, string][] = [
    ["Source", step.source ?? ""],
    ["Tool", `${step.tool} (${step.kind})`],
    ["Outcome", outcomeOf(step)],
    [
      "Time",
      `${duration(step.wall)} wall, ${duration(step.cpu)} of CPU, ${duration(step.runqueue)} waiting for one`,
    ],
    ["Peak memory", bytes(step.peakRss)],
    ["Command", step.command ?? ""],
  ];
  return card(step.name, facts(pairs.filter(([, text]) => text)));
}

class Controller {
  readonly status = html("div", { class: "status", role: "status" });
  private pressed: { x: number; time: number } | null = null;
  private pendingZoom = 0;

  constructor(
    canvas: HTMLCanvasElement,
    private readonly painter: Painter,
    private readonly data: Data,
    private readonly filter: Filter,
  ) {
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pressed = { x: event.offsetX, time: painter.timeAt(event.offsetX) };
    };
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.pan(painter.timeAt(event.deltaX) - painter.timeAt(0));
      this.scale(1.002 ** event.deltaY, painter.timeAt(event.offsetX));
    };
    canvas.onkeydown = (event) => this.press(event);
    new ResizeObserver(() => painter.paint(filter.range)).observe(canvas);
  }

  scale(factor: number, fixed = (this.painter.zoom[0] + this.painter.zoom[1]) / 2): void {
    const [start, end] = this.painter.zoom;
    const length = Math.max((end - start) * factor, SHORTEST_ZOOM);
    this.show(fixed - ((fixed - start) / (end - start)) * length, length);
  }

  show(start: number, length: number): void {
    const wall = Math.max(this.data.wall, SHORTEST_ZOOM);
    length = Math.min(length, wall);
    start = Math.min(Math.max(start, 0), wall - length);
    this.painter.zoom = [start, start + length];
    this.painter.paint(this.filter.range);
    // Browsers limit how often the URL may change.
    clearTimeout(this.pendingZoom);
    const zoom = length < wall ? spanText(this.painter.zoom) : null;
    this.pendingZoom = window.setTimeout(() => this.status.isConnected && remember({ zoom }), 150);
  }

  private pan(by: number): void {
    const [start, end] = this.painter.zoom;
    this.show(start + by, end - start);
  }

  private choose(changes: Parameters<typeof choose>[0]): void {
    choose({ ...changes, zoom: spanText(this.painter.zoom) });
  }

  private dragged({ offsetX }: PointerEvent): Span | null {
    if (!this.pressed || Math.abs(offsetX - this.pressed.x) < 4) return null;
    const time = this.painter.timeAt(offsetX);
    return [Math.min(time, this.pressed.time), Math.max(time, this.pressed.time)];
  }

  private move(event: PointerEvent): void {
    if (this.pressed && event.shiftKey) {
      this.pan(this.pressed.time - this.painter.timeAt(event.offsetX));
    } else if (this.pressed) {
      this.painter.paint(this.dragged(event));
    } else {
      const { bar, stripe } = this.painter.pick(event.offsetX, event.offsetY);
      const parts = [bar, stripe].flatMap((each) =>
        each ? `${each.name}, ${duration(each.end - each.start)}` : [],
      );
      this.status.textContent = parts.join(" › ");
    }
  }

  private release(event: PointerEvent): void {
    const range = this.dragged(event);
    this.pressed = null;
    if (event.shiftKey) return;
    const { bar, stripe } = this.painter.pick(event.offsetX, event.offsetY);
    if (range) this.choose({ range: spanText(range) });
    else this.choose({ step: bar?.step ?? null, phase: stripe?.name ?? null });
  }

  private press(event: KeyboardEvent): void {
    const length = this.painter.zoom[1] - this.painter.zoom[0];
    const count = this.data.steps.length;
    const step = (next: number): void => this.choose({ step: count ? next % count : null });
    const actions: Partial<Record<string, () => void>> = {
      "+": () => this.scale(0.5),
      "=": () => this.scale(0.5),
      "-": () => this.scale(2),
      ArrowLeft: () => this.pan(-length / 5),
      ArrowRight: () => this.pan(length / 5),
      ArrowUp: () => step((this.filter.step ?? 0) + count - 1),
      ArrowDown: () => step((this.filter.step ?? -1) + 1),
      Enter: () => this.choose({ range: spanText(this.painter.zoom) }),
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}

export function timelineView(data: Data, filter: Filter): HTMLElement {
  const timeline = timelineOf(data, filter);
  if (timeline.bars.length === 0) {
    return missing("No processes", "Nothing ran. Record a command: phaseprof record -- make");
  }
  const canvas = html("canvas", { id: "timeline", tabindex: 0, "aria-label": `Timeline. ${HELP}` });
  const painter = new Painter(canvas, timeline, chosenSpan("zoom") ?? [0, timeline.wall]);
  const controller = new Controller(canvas, painter, data, filter);
  const keys = timeline.keys.slice(0, MAX_LEGEND_KEYS);
  const controls = html(
    "div",
    { class: "row" },
    html("button", { onclick: () => controller.scale(0.5) }, "Zoom in"),
    html("button", { onclick: () => controller.scale(2) }, "Zoom out"),
    html("button", { onclick: () => controller.show(0, Infinity) }, "Show all"),
    ...keys.map((key) => keyed(categoryColor(key), key)),
    timeline.bars.some((bar) => bar.isOnChain) && html("span", {}, "▔ on the longest chain"),
  );
  return html(
    "div",
    {},
    card(null, controls, canvas, controller.status, html("p", { class: "faint" }, HELP)),
    filter.step !== null && stepCard(data.steps[filter.step]),
  );
}
