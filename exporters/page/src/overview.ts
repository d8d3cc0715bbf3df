import { categoryColor } from "./colors";
import type { Data } from "./data";
import { bar, card, facts, html, keyed, missing } from "./dom";
import type { Filter } from "./filter";
import { bytes, duration, percent } from "./format";
import { measured, plainTable } from "./table";
import { stepColumn } from "./tables";

const SLOWEST_STEPS = 8;

function cpuByCategory({ phases, programs, strings }: Data, filter: Filter): [string, number][] {
  const totals = new Float64Array(strings.length);
  const { category, selfCpu } = phases;
  for (const at of filter.phases()) {
    totals[category[at]] +=
      selfCpu[at] * (filter.range ? filter.share(phases.start[at], phases.end[at]) : 1);
  }
  programs.cpuOutsidePhases.forEach((cpu, at) => {
    if (filter.phase !== null || !filter.hasProgram(at)) return;
    totals[programs.category[at]] += cpu * filter.share(programs.start[at], programs.end[at]);
  });
  const named = strings.map((name, at): [string, number] => [name, totals[at]]);
  return named.filter(([, cpu]) => cpu > 0).sort((a, b) => b[1] - a[1]);
}

function categoriesCard(data: Data, filter: Filter): HTMLElement {
  const rows = cpuByCategory(data, filter);
  if (rows.length === 0)
    return missing("No CPU time", "Nothing ran in what was recorded or chosen.");
  const total = rows.reduce((sum, [, cpu]) => sum + cpu, 0);
  const table = plainTable<[string, number]>(
    [
      { heading: "Category", kind: "text", show: ([name]) => keyed(categoryColor(name), name) },
      {
        heading: "",
        kind: "wide",
        show: ([name, cpu]) => bar(cpu / rows[0][1], categoryColor(name)),
      },
      measured("CPU", ([, cpu]) => cpu, duration),
      measured("Share", ([, cpu]) => cpu / total, percent),
    ],
    rows,
  );
  const note = "What lies partly in the range counts in proportion.";
  return card("CPU by category", table, filter.range && html("p", { class: "faint" }, note));
}

function slowestCard(data: Data, filter: Filter): HTMLElement | false {
  const { steps } = data;
  const slowest = filter.steps().sort((a, b) => steps[b].wall - steps[a].wall);
  const table = plainTable<number>(
    [
      stepColumn(data),
      measured("Wall", (at) => steps[at].wall, duration),
      measured("Peak memory", (at) => steps[at].peakRss, bytes),
    ],
    slowest.slice(0, SLOWEST_STEPS),
  );
  return slowest.length > 0 && card("Slowest steps", table);
}

export function overviewView(data: Data, filter: Filter): HTMLElement {
  const lines = (title: string, ...sections: string[]): HTMLElement | false => {
    const found = data.overview.filter((line) => sections.includes(line.section));
    return found.length > 0 && card(title, facts(found.map((line) => [line.heading, line.text])));
  };
  const warnings = lines("Warnings", "warning");
  if (warnings) warnings.classList.add("warning");
  const left = [
    lines("The whole run", "run", "verdict", "memory"),
    warnings,
    lines("Data quality", "quality"),
  ];
  return html(
    "div",
    { class: "halves" },
    html("div", {}, ...left),
    html("div", {}, categoriesCard(data, filter), slowestCard(data, filter)),
  );
}
