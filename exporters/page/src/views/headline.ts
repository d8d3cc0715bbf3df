// The top of the first screen: what happened, why, and what to change.
import { REASON_COLORS } from "../colors";
import type { Data } from "../data";
import { card, type Child, html, link, note, stackedBar, tile } from "../dom";
import { bytes, capitalized, counted, duration, elapsed, percent, seconds } from "../format";
import { copyable } from "../inputs";
import { stepLink } from "../links";
import { linkToView } from "../state";
import { outcomeOf } from "../step_parts";
import { savingOf } from "./advice";

// For each bound, its name in the legend and the view that explains it.
const BOUNDS: Record<string, [title: string, view: string]> = {
  slots: ["Every job slot taken", "whatif"],
  chain: ["A slot free, but no step ready", "chain"],
  cpu: ["Waiting for a CPU", "waiting"],
  io: ["I/O", "waiting"],
  waiting: ["Other waits", "waiting"],
  ordering: ["Needless ordering", "advice"],
  unknown: ["Outside any step", "timeline"],
};

function outcome({ summary, steps }: Data): string {
  const { status, wall, failedSteps } = summary;
  const time = wall === null ? "an unknown time" : elapsed(wall);
  if (status === null) {
    const failures = failedSteps > 0 ? `, and ${failedSteps} failed` : "";
    return steps.length > 0
      ? `${counted(steps.length, "step")} ran in ${time}${failures}`
      : `The recording covers ${time}`;
  }
  const what = steps.length > 0 ? "The build" : "The command";
  return status === 0
    ? `${what} passed in ${time}`
    : `${what} failed after ${time}, with status ${status}`;
}

function failures(data: Data): Child[] {
  const { firstFailed, failedSteps } = data.summary;
  const shown = firstFailed.slice(0, 3).map((at) => {
    const step = data.steps[at];
    const what = `${step.oomKilled ? "was " : ""}${outcomeOf(step)}`;
    return html(
      "div",
      { class: "failure" },
      html("p", {}, html("b", {}, stepLink(data, at)), ` ${what}, after ${duration(step.wall)}.`),
      step.command && copyable(step.command),
    );
  });
  const more = failedSteps - shown.length;
  const all = linkToView("steps", { sort: "-Outcome" });
  return [...shown, more > 0 && html("p", {}, link(all, `${counted(more, "more step")} failed`))];
}

function answers(data: Data): HTMLElement {
  const { verdict, advice } = data;
  const answer = (title: string, ...children: Child[]): HTMLElement =>
    html("div", {}, html("h3", {}, title), ...children);
  const bound = data.overview.find(({ heading }) => heading === "Bound by")?.text ?? "";
  const [cause, ...remedy] = bound.split(": ");
  const slices = Object.entries(verdict?.shares ?? {}).map(([name, share]) => {
    const [title, view] = BOUNDS[name] ?? [name, "timeline"];
    return {
      name: title,
      color: REASON_COLORS[name],
      amount: share < 0.005 ? 0 : share,
      text: percent(share),
      href: linkToView(view),
    };
  });
  return html(
    "div",
    { class: "answers" },
    verdict &&
      answer(
        "Bound by",
        html("p", { id: "bound" }, html("b", {}, capitalized(cause)), `: ${remedy.join(": ")}.`),
        stackedBar(slices),
      ),
    advice.length > 0 &&
      answer(
        "Best advice",
        html(
          "p",
          { id: "advice" },
          html("b", {}, capitalized(advice[0].action)),
          ". That ",
          html("b", { class: "good" }, savingOf(advice[0])),
          ".",
        ),
        link(
          linkToView("advice"),
          advice.length > 1
            ? `How to do it, and ${counted(advice.length - 1, "more change")}`
            : "How to do it",
        ),
      ),
  );
}

function tiles(data: Data): HTMLElement {
  const { summary, verdict, steps } = data;
  const toView = (view: string, title: string): Child => link(linkToView(view), title);
  return html(
    "div",
    { class: "tiles" },
    tile(toView("timeline", "Wall time"), duration(summary.wall)),
    tile(toView("phases", "CPU time"), duration(summary.cpu)),
    steps.length > 0 &&
      tile(
        toView("steps", "Steps"),
        String(steps.length),
        verdict?.slots ? `at -j${verdict.slots}` : null,
      ),
    verdict &&
      tile(
        toView("utilization", "Busy cores"),
        verdict.busyCores.toFixed(1),
        `of ${data.cores}, on average`,
      ),
    verdict &&
      data.chain &&
      tile(
        toView("chain", "Critical path"),
        seconds(verdict.chainSeconds),
        verdict.isChainInferred && "inferred",
      ),
    summary.peakRss !== null &&
      tile(toView("timeline", "Peak memory"), bytes(summary.peakRss), "at once"),
  );
}

export function headline(data: Data): HTMLElement {
  const { status, failedSteps } = data.summary;
  const hasFailed = status === null ? failedSteps > 0 : status !== 0;
  const started =
    data.startMilliseconds !== null &&
    new Date(data.startMilliseconds).toLocaleString(undefined, {
      dateStyle: "medium",
      timeStyle: "long",
    });
  const made = card(
    outcome(data),
    started && note(`Started ${started}`),
    ...failures(data),
    answers(data),
    tiles(data),
  );
  made.className = `headline ${hasFailed ? "failed" : status === 0 ? "passed" : ""}`;
  return made;
}
