// The views that consist of one table: steps, phases and calls.
import { categoryColor } from "./colors";
import type { Call, Data, Step } from "./data";
import { card, html, keyed, missing } from "./dom";
import type { Filter } from "./filter";
import { bytes, duration, percent } from "./format";
import { linkTo } from "./state";
import { type Column, measured, paged, plainTable, sortableTable, worded } from "./table";

export function outcomeOf(step: Step): string {
  if (step.oomKilled) return "killed: out of memory";
  if (step.status) return `failed with ${step.status}`;
  return step.cache ? `cache ${step.cache}` : "";
}

export function stepColumn({ steps }: Data): Column<number> {
  return {
    heading: "Step",
    kind: "wide",
    value: (at) => steps[at].name,
    show: (at) =>
      html("a", { id: `step-${at}`, href: linkTo({ step: at }) }, html("bdi", {}, steps[at].name)),
  };
}

export function stepsView(data: Data, filter: Filter): HTMLElement {
  const { steps } = data;
  if (steps.length === 0) {
    return missing(
      "No steps",
      "Steps are the runs of compilers and linkers. Record a build: phaseprof record -- make",
    );
  }
  const columns: Column<number>[] = [
    stepColumn(data),
    worded("Tool", (at) => steps[at].tool),
    worded("Kind", (at) => steps[at].kind),
    worded("Outcome", (at) => outcomeOf(steps[at])),
    measured("Start", (at) => steps[at].start, duration),
    measured("Wall", (at) => steps[at].wall, duration),
    measured("CPU", (at) => steps[at].cpu, duration),
    measured("Waiting for a CPU", (at) => steps[at].runqueue, duration),
    measured("Peak memory", (at) => steps[at].peakRss, bytes),
  ];
  return card(null, sortableTable(columns, filter.steps(), "-Wall"));
}

interface PhaseTotal {
  name: string;
  tool: string;
  category: string;
  count: number;
  wall: number;
  cpu: number | null;
  selfCpu: number | null;
  peakRss: number | null;
}

function totalPhases({ phases, programs, strings }: Data, filter: Filter): PhaseTotal[] {
  const totals = new Map<number, PhaseTotal>();
  for (const at of filter.phases()) {
    const tool = programs.tool[phases.program[at]];
    const key = (tool * strings.length + phases.name[at]) | 0;
    const total = totals.get(key) ?? {
      name: strings[phases.name[at]],
      tool: strings[tool],
      category: strings[phases.category[at]],
      ...{ count: 0, wall: 0, cpu: null, selfCpu: null, peakRss: null },
    };
    if (total.count++ === 0) totals.set(key, total);
    total.wall += phases.end[at] - phases.start[at];
    const [cpu, selfCpu, peakRss] = [phases.cpu[at], phases.selfCpu[at], phases.peakRss[at]];
    if (!isNaN(cpu)) total.cpu = (total.cpu ?? 0) + cpu;
    if (!isNaN(selfCpu)) total.selfCpu = (total.selfCpu ?? 0) + selfCpu;
    if (!isNaN(peakRss)) total.peakRss = Math.max(total.peakRss ?? 0, peakRss);
  }
  return [...totals.values()];
}

export function phasesView(data: Data, filter: Filter): HTMLElement {
  if (data.phases.name.length === 0) {
    return missing(
      "No phases",
      "Presets find those of gcc, clang, rustc, Go and the linkers. For another program, record with --phase SYMBOL.",
    );
  }
  const link = ({ name }: PhaseTotal): HTMLElement =>
    html("a", { href: linkTo({ phase: name }) }, name);
  const columns: Column<PhaseTotal>[] = [
    { heading: "Phase", kind: "wide", value: (total) => total.name, show: link },
    worded("Tool", (total) => total.tool),
    {
      ...worded("Category", (total) => total.category),
      show: ({ category }) => keyed(categoryColor(category), category),
    },
    measured("Count", (total) => total.count, String),
    measured("Wall", (total) => total.wall, duration),
    measured("CPU", (total) => total.cpu, duration),
    measured("Self CPU", (total) => total.selfCpu, duration),
    measured("Peak memory", (total) => total.peakRss, bytes),
  ];
  return card(null, sortableTable(columns, totalPhases(data, filter), "-Wall"));
}

export function callsView({ calls }: Data, filter: Filter): HTMLElement {
  if (calls.length === 0) {
    return missing("No call tree", "Record with --calls GLOB, or with --instrumented.");
  }
  const label = (call: Call): string =>
    "  ".repeat(call.depth) + call.label + (call.throttled ? " [throttled]" : "");
  const columns: Column<Call>[] = [
    { heading: "Function", kind: "code", show: label },
    measured("Count", (call) => call.count, String),
    measured("Sum", (call) => call.sum, duration),
    measured("Mean", (call) => call.mean, duration),
    measured("Min", (call) => call.min, duration),
    measured("Max", (call) => call.max, duration),
    measured("Deviation", (call) => call.stddev, duration),
    measured("Self", (call) => call.selfPercent / 100, percent),
  ];
  return card(
    null,
    !filter.isEmpty && html("p", { class: "faint" }, "Calls are totals of the whole recording."),
    paged(calls, (rows) => plainTable(columns, rows)),
  );
}
