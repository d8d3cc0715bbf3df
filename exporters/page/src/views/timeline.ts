import type { Data } from "../data";
import { card, html, keyed, missing, note, row } from "../dom";
import type { Filter } from "../filter";
import { counted } from "../format";
import { checkBox, searchBox } from "../inputs";
import { chosen, chosenSpan } from "../state";
import { Controller } from "../timeline/controller";
import { stepDetails } from "../timeline/details";
import { timelineOf } from "../timeline/model";
import { keyColor, Painter } from "../timeline/painter";

// What the page needs above and below the lanes.
const OTHER_PIXELS = 440;
const HELP =
  "Click a step, and then a phase of it, or drag over a range. Scroll to zoom; hold Shift and drag to pan. " +
  "Keys: + and − zoom, F zooms to the selection, ← and → pan, ↑ and ↓ choose a step, Enter chooses what is in view.";

// Returns a test for the bars that pass the filters of stage and tool. The others stay in sight.
function passesFilter(data: Data, filter: Filter): (bar: number) => boolean {
  const { steps, programs, strings } = data;
  const withTool = new Set(
    filter.tool === null
      ? []
      : programs.step.filter((_, at) => strings[programs.tool[at]] === filter.tool),
  );
  return (bar) =>
    (filter.stage === null || steps[bar]?.stage === filter.stage) &&
    (filter.tool === null ||
      withTool.has(bar) ||
      (steps[bar]?.tool ?? filter.tool) === filter.tool);
}

export function timelineView(data: Data, filter: Filter): HTMLElement {
  const timeline = timelineOf(data, filter);
  if (timeline.bars.length === 0) {
    return missing("No processes", "Nothing ran. Record a command: phaseprof record -- make");
  }
  const canvas = html("canvas", { id: "timeline", tabindex: 0, "aria-label": `Timeline. ${HELP}` });
  const zoom = chosenSpan("zoom") ?? [0, timeline.wall];
  const painter = new Painter(canvas, timeline, zoom, Math.max(innerHeight - OTHER_PIXELS, 260));
  const controller = new Controller(canvas, painter, data);
  const onChain = new Set(timeline.chain);
  const isCritical = chosen("critical") !== null && onChain.size > 0;
  const passes = passesFilter(data, filter);
  const found = html("span", { id: "found", role: "status" });
  let matches: number[] = [];
  const mark = (text: string): void => {
    const wanted = text.toLowerCase();
    const has = (name?: string | null): boolean => Boolean(name?.toLowerCase().includes(wanted));
    const isMatch = timeline.bars.map(({ name }, at) => has(name) || has(data.steps[at]?.source));
    matches = text ? [...data.steps.keys()].filter((at) => isMatch[at]) : [];
    found.textContent =
      text &&
      `${counted(matches.length, "step")}${matches.length > 0 ? "; Enter goes to the next" : ""}`;
    const stands = (bar: number): boolean =>
      isMatch[bar] && passes(bar) && (!isCritical || onChain.has(bar));
    painter.marks = { range: filter.range, selected: filter.step, stands };
  };
  mark(chosen("search") ?? "");
  const search = searchBox("Find a step", (text) => {
    mark(text);
    painter.paint();
  });
  search.onkeydown = ({ key }) => {
    if (key === "Enter" && matches.length > 0)
      controller.goTo(matches.find((at) => at > (filter.step ?? -1)) ?? matches[0]);
  };
  const controls = row(
    search,
    html("button", { onclick: () => controller.scale(0.5) }, "Zoom in"),
    html("button", { onclick: () => controller.scale(2) }, "Zoom out"),
    html(
      "button",
      { id: "fit", disabled: !controller.selection, onclick: () => controller.zoomToSelection() },
      "Zoom to selection",
    ),
    html("button", { onclick: () => controller.show(0, Infinity) }, "Show all"),
    onChain.size > 0 && checkBox("critical", "critical", "Only the critical path"),
    found,
  );
  const keys = timeline.keys.map((name, key) => keyed(keyColor(timeline, key), name));
  const legend = html("div", { class: "legend", id: "legend" }, ...keys.slice(1), keys[0]);
  return html(
    "div",
    { class: "with-details" },
    card(null, controls, canvas, legend, note(html("small", {}, HELP))),
    filter.step !== null && stepDetails(data, filter.step, onChain.has(filter.step)),
  );
}
