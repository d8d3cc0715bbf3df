import { categoryColor } from "../colors";
import type { Data, Summary } from "../data";
import { card, type Child, facts, html, keyed, link, missing, note } from "../dom";
import type { Filter } from "../filter";
import { bytes, duration, percent, seconds } from "../format";
import { CAUSE_TABLES, causeLink, path, mentionLinker } from "../links";
import { linkToView } from "../state";
import { categoriesColumn, stepColumn } from "../step_parts";
import { measured, meter, plainTable } from "../table";
import { cpuByCategory } from "../totals";
import { headline } from "./headline";

const SLOWEST_STEPS = 8;
// The headline has these lines of the summary.
const IN_HEADLINE = ["Failed", "Bound by", "Wall time"];
const ACTIVITIES: Record<string, string> = {
  header: "Parsing",
  template: "Instantiating",
  function: "Compiling",
};

function categoriesCard(data: Data, filter: Filter): HTMLElement {
  const rows = cpuByCategory(data, filter)
    .map((cpu, at): [string, number] => [data.categories[at], cpu])
    .filter(([, cpu]) => cpu > 0)
    .sort((a, b) => b[1] - a[1]);
  if (rows.length === 0)
    return missing("No CPU time", "Nothing ran in what was recorded or chosen.");
  const total = rows.reduce((sum, [, cpu]) => sum + cpu, 0);
  const table = plainTable<[string, number]>(
    [
      { heading: "Category", kind: "text", show: ([name]) => keyed(categoryColor(name), name) },
      {
        ...meter(
          rows,
          ([, cpu]) => cpu,
          ([name]) => categoryColor(name),
        ),
        kind: "wide",
      },
      measured("CPU", ([, cpu]) => cpu, duration),
      measured("Share", ([, cpu]) => cpu / total, percent),
    ],
    rows,
  );
  return card(
    "CPU by category",
    table,
    filter.range && note("What lies partly in the range counts in proportion."),
  );
}

function slowestCard(data: Data, filter: Filter): Child {
  const { steps } = data;
  const slowest = filter
    .steps()
    .sort((a, b) => steps[b].wall - steps[a].wall)
    .slice(0, SLOWEST_STEPS);
  const table = plainTable<number>(
    [
      stepColumn(data),
      categoriesColumn(data, slowest),
      measured("Wall", (at) => steps[at].wall, duration),
      measured("Memory", (at) => steps[at].peakRss, bytes),
    ],
    slowest,
  );
  return slowest.length > 0 && card("Slowest steps", table);
}

function causesCard({ summary }: Data): Child {
  const table = plainTable<Summary["causes"][number]>(
    [
      { heading: "Work", kind: "text", show: ({ kind }) => ACTIVITIES[kind] },
      {
        heading: "On",
        kind: "wide",
        show: ({ kind, name }) =>
          causeLink(CAUSE_TABLES[kind], name, kind === "header" ? path(name) : name),
      },
      measured("CPU", (cause) => cause.cpu_seconds, seconds),
      measured("Steps", (cause) => cause.steps, String),
    ],
    summary.causes,
  );
  const all = html("p", {}, link(linkToView("causes"), "All headers, templates and functions"));
  return summary.causes.length > 0 && card("Top causes", table, all);
}

export function overviewView(data: Data, filter: Filter): HTMLElement {
  const mentions = mentionLinker(data);
  const lines = (title: string, ...sections: string[]): HTMLElement | false => {
    const found = data.overview.filter(
      (line) => sections.includes(line.section) && !IN_HEADLINE.includes(line.heading),
    );
    return (
      found.length > 0 &&
      card(title, facts(found.map((line) => [line.heading, mentions(line.text)])))
    );
  };
  const warnings = lines("Warnings", "warning");
  if (warnings) warnings.classList.add("warning");
  const left = [slowestCard(data, filter), lines("The whole run", "run", "verdict", "memory")];
  const right = [causesCard(data), categoriesCard(data, filter), lines("Data quality", "quality")];
  return html(
    "div",
    {},
    headline(data),
    warnings,
    html("div", { class: "halves" }, html("div", {}, ...left), html("div", {}, ...right)),
  );
}
