// The panel beside the timeline that describes the selected step.
import { categoryColor } from "../colors";
import { positionsWhere } from "../columns";
import type { Data } from "../data";
import { type Child, facts, html, link, row, stackedBar } from "../dom";
import { baseName, bytes, duration, seconds } from "../format";
import { copyable } from "../inputs";
import { stepLink } from "../links";
import { choose, linkToView } from "../state";
import { outcomeOf, waitsOf } from "../step_parts";

const NEIGHBOURS_IN_SIGHT = 4;

function stepList(data: Data, steps: number[]): Child {
  const lines = (some: number[]): HTMLElement[] =>
    some.map((at) =>
      html(
        "div",
        { title: data.steps[at].name },
        stepLink(data, at, baseName(data.steps[at].name)),
      ),
    );
  const rest = steps.slice(NEIGHBOURS_IN_SIGHT);
  const more = html("details", {}, html("summary", {}, `${rest.length} more`));
  more.addEventListener("toggle", () => lines(rest).forEach((line) => more.append(line)), {
    once: true,
  });
  return (
    steps.length > 0 &&
    html("div", {}, ...lines(steps.slice(0, NEIGHBOURS_IN_SIGHT)), rest.length > 0 && more)
  );
}

export function stepDetails(data: Data, at: number, isOnChain: boolean): HTMLElement {
  const { steps, categories } = data;
  const step = steps[at];
  const waits = waitsOf(data).flatMap(({ title, of }) =>
    of(step) ? `${title} ${duration(of(step))}` : [],
  );
  const slices = step.categories.map((amount, each) => ({
    name: categories[each],
    color: categoryColor(categories[each]),
    amount,
    text: duration(amount),
  }));
  const slack =
    step.slackSeconds === null
      ? ""
      : `${seconds(step.slackSeconds)}, before it would lengthen the critical path`;
  const close = html(
    "button",
    { "aria-label": "Close", onclick: () => choose({ step: null, phase: null }) },
    "×",
  );
  return html(
    "aside",
    { "aria-label": "The selected step" },
    html("div", { class: "title" }, html("h2", {}, step.name), close),
    html("p", { class: step.failed && "warning" }, outcomeOf(step)),
    row(
      data.causes && link(linkToView("causes", { of: "flame" }), "Its causes"),
      link(linkToView("phases"), "Its phases"),
      link(linkToView("flame"), "Its flame graph"),
    ),
    stackedBar(slices),
    facts([
      ["Time", `${duration(step.wall)} wall, ${duration(step.cpu)} of CPU`],
      ["Waited for", waits.join(", ")],

      ["Peak memory", bytes(step.peakRss)],
      [
        "Slack",
        isOnChain
          ? link(linkToView("chain", { step: null }), "None: it is on the critical path")
          : slack,
      ],
      ["Tool", `${step.tool} (${step.kind})`],
      ["Source", step.source],
      ["Needs", stepList(data, step.needs)],
      [
        "Needed by",
        stepList(
          data,
          positionsWhere(steps.length, (other) => steps[other].needs.includes(at)),
        ),
      ],
    ]),
    step.command && copyable(step.command),
  );
}
