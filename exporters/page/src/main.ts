// The page's entry point, and the layout around the views. Every change to the URL redraws the
// page.
import { type Data, unpack } from "./data";
import { card, type Child, html, link, row } from "./dom";
import { Filter } from "./filter";
import { capitalized, moment } from "./format";
import { makeUrlLast, rangeForm } from "./service";
import {
  BadChoice,
  type Changes,
  choose,
  chosen,
  chosenOf,
  linkTo,
  linkToView,
  remember,
} from "./state";
import { hideTooltip } from "./tooltip";
import { adviceView } from "./views/advice";
import { buildsView, historyForm } from "./views/builds";
import { callsView } from "./views/calls";
import { causesView } from "./views/causes";
import { chainView } from "./views/chain";
import { codeView } from "./views/code";
import { compareView } from "./views/compare";
import { flameView } from "./views/flame";
import { functionsView } from "./views/functions";
import { overviewView } from "./views/overview";
import { phasesView } from "./views/phases";
import { stagesView, stepsView } from "./views/steps";
import { timelineView } from "./views/timeline";
import { trendView } from "./views/trend";
import { utilizationView } from "./views/utilization";
import { waitingView } from "./views/waiting";
import { whatIfView } from "./views/whatif";

interface View {
  title: string;
  draw: (data: Data, filter: Filter) => HTMLElement;
  // Without this, the view always has a tab. A URL can open it in any case.
  hasTab?: (data: Data) => unknown;
}

const hasSteps = (data: Data): boolean => data.steps.length > 0;
const VIEWS: Record<string, View> = {
  overview: { title: "Overview", draw: overviewView },
  timeline: { title: "Timeline", draw: timelineView },
  compare: { title: "Compare", draw: compareView, hasTab: (data) => data.comparison },
  advice: { title: "Advice", draw: adviceView, hasTab: hasSteps },
  causes: { title: "Causes", draw: causesView, hasTab: (data) => data.causes ?? hasSteps(data) },
  chain: { title: "Critical path", draw: chainView, hasTab: (data) => data.chain },
  whatif: { title: "What if", draw: whatIfView, hasTab: (data) => data.replays },
  steps: { title: "Steps", draw: stepsView },
  stages: { title: "Stages", draw: stagesView, hasTab: hasSteps },
  waiting: { title: "Waiting", draw: waitingView, hasTab: hasSteps },
  phases: { title: "Phases", draw: phasesView },
  flame: { title: "Flame graph", draw: flameView },
  functions: { title: "Functions", draw: functionsView },
  code: { title: "Code", draw: codeView, hasTab: (data) => data.annotations.length },
  calls: { title: "Calls", draw: callsView, hasTab: (data) => data.calls.length },
  utilization: { title: "Utilization", draw: utilizationView },
};

function viewsOf({ history }: Data): Record<string, View> {
  if (!history) return VIEWS;
  return {
    builds: { title: "Builds", draw: () => buildsView(history) },
    trend: { title: "Trends", draw: () => trendView(history) },
  };
}

function header(data: Data): HTMLElement {
  const views = viewsOf(data);
  const current = chosen("view") ?? Object.keys(views)[0];
  const name = data.isOfService
    ? html("a", { id: "all-builds", href: location.pathname }, "phaseprof builds")
    : "phaseprof";
  const links = Object.entries(views).map(([view, { title, hasTab }]) => {
    if (data.problem !== null || (view !== current && hasTab && !hasTab(data))) return null;
    const attributes = {
      id: `view-${view}`,
      href: linkToView(view),
      "aria-current": view === current && "page",
    };
    const tab = html("a", attributes, title);
    // Recompute the link on a click, because zooming changes the URL without a redraw.
    tab.onclick = () => void (tab.href = linkToView(view));
    return tab;
  });
  return html(
    "header",
    {},
    html("h1", {}, name, html("span", {}, data.title)),
    html("nav", {}, ...links),
  );
}

function chips(data: Data, { step, stage, tool, phase, range }: Filter): HTMLElement {
  const chip = (text: string, changes: Changes): HTMLElement =>
    html(
      "button",
      { class: "chip", title: "Remove this filter", onclick: () => choose(changes) },
      `× ${text}`,
    );
  const times = range?.map((time) => moment(time, (range[1] - range[0]) / 10));
  return row(
    step !== null && chip(`Step ${data.steps[step].name}`, { step: null }),
    stage !== null && chip(`Stage ${stage}`, { stage: null }),
    tool !== null && chip(`Tool ${tool}`, { tool: null }),
    phase !== null && chip(`Phase ${phase}`, { phase: null }),
    times && chip(times.join(" to "), { range: null }),
  );
}

function alertOf(text: string): HTMLElement {
  return html("p", { role: "alert" }, text);
}

function content(data: Data): Child[] {
  if (data.problem !== null)
    return [card("There is nothing to show", alertOf(`${capitalized(data.problem)}.`))];
  try {
    const filter = new Filter(data);
    const views = viewsOf(data);
    return [chips(data, filter), views[chosenOf("view", Object.keys(views))].draw(data, filter)];
  } catch (error) {
    if (!(error instanceof BadChoice)) throw error;
    const remedy = link(linkTo({ [error.key]: null }), "Leave it out");
    return [card("This link does not fit the recording", alertOf(error.message), remedy)];
  }
}

function draw(data: Data, notice: string | null = null): void {
  const focused = document.activeElement?.id ?? "";
  hideTooltip();
  const main = html(
    "main",
    {},
    data.service && rangeForm(data.service),
    data.history && historyForm(data.history, chosen("view") === "trend"),
    notice && card(null, alertOf(notice)),
    ...content(data),
  );
  document.body.replaceChildren(header(data), main);
  // On a phone, the tabs scroll sideways.
  const tab = document.querySelector<HTMLElement>("nav [aria-current]");
  tab?.parentElement?.scrollTo(tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2, 0);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

// Another view, or another thing within a view, is read from its top.
function placeIn(url: string): string {
  const state = new URLSearchParams(new URL(url).hash.slice(1));
  return ["view", "of", "item"].map((key) => state.get(key)).join();
}

void unpack(document.getElementById("data")?.textContent ?? "").then((data) => {
  document.title = `phaseprof: ${data.history ? "builds" : data.title}`;
  // Remove the access token from the URL, so that it is not shared along with the link.
  if (location.search.startsWith("?token="))
    history.replaceState(null, "", location.pathname + location.hash);
  if (data.comparison && chosen("view") === null) remember({ view: "compare" });
  addEventListener("hashchange", ({ oldURL, newURL }) => {
    draw(data);
    if (placeIn(oldURL) !== placeIn(newURL) && chosen("function") === null) scrollTo(0, 0);
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(data));
  draw(data, makeUrlLast(data));
});
