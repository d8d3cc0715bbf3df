// The steps, as one table and by stage.
import type { Data } from "../data";
import { card, html, link, missing, note } from "../dom";
import type { Filter } from "../filter";
import { capitalized, counted, duration } from "../format";
import { linkToView } from "../state";
import { stepColumns } from "../step_parts";
import { measured, meter, plainTable, searchableTable } from "../table";

const STEPS_OF_A_STAGE = 10;
const TOOLS_OF_A_STAGE = 5;
export const WHOLE_STEPS = "A step that lies partly in the range is shown whole.";

export function noSteps(): HTMLElement {
  return missing(
    "No steps",
    "Steps are the runs of compilers and linkers. Record a build: phaseprof record -- make",
  );
}

export function stepsView(data: Data, filter: Filter): HTMLElement {
  if (data.steps.length === 0) return noSteps();
  const rows = filter.steps();
  const count = html("span", { class: "faint" }, counted(rows.length, "step"));
  const table = searchableTable(
    stepColumns(data, rows),
    rows,
    "-Wall",
    (at) => data.steps[at].name,
    count,
  );
  return card(null, table, filter.range && note(WHOLE_STEPS));
}

// A stage such as configure may be a single step, so its tools say more than its steps.
function toolsTable(
  { programs, strings }: Data,
  filter: Filter,
  stage: string,
  rows: number[],
): HTMLElement {
  const chosen = new Set(rows);
  const sums = new Map<string, number>();
  programs.step.forEach((step, at) => {
    if (!chosen.has(step) || !filter.hasProgram(at)) return;
    const tool = strings[programs.tool[at]];
    sums.set(tool, (sums.get(tool) ?? 0) + programs.cpu[at]);
  });
  const tools = [...sums].sort((a, b) => b[1] - a[1]).slice(0, TOOLS_OF_A_STAGE);
  return plainTable<[string, number]>(
    [
      {
        heading: "Tool",
        kind: "text",
        show: ([tool]) => link(linkToView("flame", { stage, tool }), tool),
      },
      measured("CPU", ([, cpu]) => cpu, duration),
      { ...meter(tools, ([, cpu]) => cpu), kind: "wide" },
    ],
    tools,
  );
}

// `rows` are in the order of their starts. The wall time is that in which any of them ran.
function stageCard(data: Data, filter: Filter, stage: string, rows: number[]): HTMLElement {
  const { steps } = data;
  let [wall, until, cpu, failed] = [0, -Infinity, 0, 0];
  for (const step of rows.map((at) => steps[at])) {
    wall += Math.max(step.start + step.wall - Math.max(step.start, until), 0);
    until = Math.max(until, step.start + step.wall);
    cpu += step.cpu ?? 0;
    failed += Number(step.failed);
  }
  const start = Math.max(steps[rows[0]].start, 0);
  const place = `margin-left:${(100 * start) / data.wall}%;width:${(100 * (until - start)) / data.wall}%`;
  const summary = html(
    "summary",
    {},
    html("b", {}, capitalized(stage)),
    html(
      "span",
      {},
      `${duration(wall)} wall, ${duration(cpu)} of CPU, ${counted(rows.length, "step")}`,
    ),
    failed > 0 && html("span", { class: "warning" }, `${failed} failed`),
    html("div", { class: "track" }, html("div", { class: "bar", style: place })),
  );
  const slowest = [...rows]
    .sort((a, b) => steps[b].wall - steps[a].wall)
    .slice(0, STEPS_OF_A_STAGE);
  const views = [
    ["steps", `All ${counted(rows.length, "step")}`],
    ["timeline", "Timeline"],
    ["phases", "Tools and phases"],
    ["flame", "Flame graph"],
  ];
  const links = html(
    "p",
    { class: "row" },
    ...views.map(([view, title]) => link(linkToView(view, { stage }), title)),
  );
  return card(
    null,
    html(
      "details",
      { open: wall > data.wall / 2 },
      summary,
      links,
      toolsTable(data, filter, stage, rows),
      html("h3", {}, "Slowest steps"),
      plainTable(stepColumns(data, slowest), slowest),
    ),
  );
}

export function stagesView(data: Data, filter: Filter): HTMLElement {
  const rows = filter.steps();
  const stages = [...new Set(rows.flatMap((at) => data.steps[at].stage ?? []))];
  if (stages.length === 0) {
    return missing(
      "No stages",
      "Stages were not measured: no step is chosen, or the recording is an older one.",
    );
  }
  const cards = stages.map((stage) =>
    stageCard(
      data,
      filter,
      stage,
      rows.filter((at) => data.steps[at].stage === stage),
    ),
  );
  return html(
    "div",
    {},
    ...cards,
    note("Open a stage to see its tools and its slowest steps. ", filter.range && WHOLE_STEPS),
  );
}
