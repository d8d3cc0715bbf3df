// The page's entry point, and the layout around the views. Every change to the URL redraws the
// page.
import { codeView } from "./annotation";
import { type Data, unpack } from "./data";
import { card, type Child, html } from "./dom";
import { Filter } from "./filter";
import { flameView } from "./flame";
import { moment } from "./format";
import { overviewView } from "./overview";
import { BadChoice, type Changes, choose, chosen, chosenOf, linkTo } from "./state";
import { callsView, phasesView, stepsView } from "./tables";
import { timelineView } from "./timeline";
import { utilizationView } from "./utilization_view";

const VIEWS: Record<string, [title: string, draw: (data: Data, filter: Filter) => HTMLElement]> = {
  overview: ["Overview", overviewView],
  timeline: ["Timeline", timelineView],
  flame: ["Flame graph", flameView],
  steps: ["Steps", stepsView],
  phases: ["Phases", phasesView],
  calls: ["Calls", callsView],
  code: ["Code", codeView],
  utilization: ["Utilization", utilizationView],
};

function rangeForm({ since, until }: NonNullable<Data["service"]>): HTMLElement {
  const field = (title: string, name: string, value: string): HTMLElement =>
    html("label", {}, `${title} `, html("input", { type: "text", name, value }));
  return html(
    "form",
    // Clear the fragment, because its indexes are valid only for the current time range.
    { class: "row", action: location.pathname + "#" },
    field("From", "since", since),
    field("to", "until", until),
    html("button", {}, "Show"),
    html("span", { class: "faint" }, "An age such as 10m, or a date and time."),
  );
}

function header(data: Data): HTMLElement {
  const links = Object.entries(VIEWS).map(([view, [title]]) => {
    const changes = { view, sort: null, rows: null, function: null };
    const link = html("a", { id: `view-${view}`, href: linkTo(changes) }, title);
    // Recompute the link on a click, because searching and zooming change the URL without a redraw.
    link.onclick = () => void (link.href = linkTo(changes));
    if (view === (chosen("view") ?? "overview")) link.setAttribute("aria-current", "page");
    return link;
  });
  return html(
    "header",
    {},
    html("h1", {}, "phaseprof", html("span", {}, data.title)),
    html("nav", {}, ...links),
  );
}

function chips(data: Data, { step, phase, range }: Filter): HTMLElement {
  const chip = (text: string, changes: Changes): HTMLElement =>
    html(
      "button",
      { class: "chip", title: "Remove this filter", onclick: () => choose(changes) },
      `× ${text}`,
    );
  const times = range?.map((time) => moment(time, (range[1] - range[0]) / 10));
  return html(
    "div",
    { class: "row" },
    step !== null && chip(`Step ${data.steps[step].name}`, { step: null }),
    phase !== null && chip(`Phase ${phase}`, { phase: null }),
    times !== undefined && chip(times.join(" to "), { range: null }),
  );
}

function content(data: Data): Child[] {
  try {
    const filter = new Filter(data);
    const [, view] = VIEWS[chosenOf("view", Object.keys(VIEWS))];
    return [chips(data, filter), view(data, filter)];
  } catch (error) {
    if (!(error instanceof BadChoice)) throw error;
    const remedy = html("a", { href: linkTo({ [error.key]: null }) }, "Leave it out");
    return [
      card(
        "This link does not fit the recording",
        html("p", { role: "alert" }, error.message),
        remedy,
      ),
    ];
  }
}

function draw(data: Data): void {
  const focused = document.activeElement?.id ?? "";
  const main = html("main", {}, data.service && rangeForm(data.service), ...content(data));
  document.body.replaceChildren(header(data), main);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

void unpack(document.getElementById("data")?.textContent ?? "").then((data) => {
  document.title = `phaseprof: ${data.title}`;
  // Remove the access token from the URL, so that it is not shared along with the link.
  if (location.search.startsWith("?token="))
    history.replaceState(null, "", location.pathname + location.hash);
  addEventListener("hashchange", () => draw(data));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(data));
  draw(data);
});
