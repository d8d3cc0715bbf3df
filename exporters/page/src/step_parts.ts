// What several views say of a step.
import { categoryColor } from "./colors";
import type { Data, Step } from "./data";
import { html } from "./dom";
import { bytes, capitalized, duration, seconds } from "./format";
import { stepLink, toolLink } from "./links";
import { type Column, measured, worded } from "./table";

export interface Wait {
  reason: string;
  title: string;
  of: (step: Step) => number | null;
}

// The run queue and I/O wait are the kernel's own accounts. The other reasons are those of a step's
// `wait_seconds`, of which "disk" is mostly the same time as I/O wait.
export function waitsOf({ waitReasons }: Data): Wait[] {
  return [
    { reason: "cpu", title: "CPU", of: (step) => step.runqueue },
    { reason: "io", title: "I/O", of: (step) => step.ioWait },
    ...waitReasons.map((reason, at): Wait => ({
      reason,
      title: capitalized(reason),
      of: (step) => step.waits[at],
    })),
  ];
}

export function outcomeOf(step: Step): string {
  if (step.oomKilled) return "killed: out of memory";
  if (step.status) return `${step.failed ? "failed" : "ended"} with status ${step.status}`;
  return step.cache ? `cache ${step.cache}` : "";
}

export function stepColumn(data: Data): Column<number> {
  return {
    heading: "Step",
    kind: "wide",
    value: (at) => data.steps[at].name,
    show: (at) => stepLink(data, at),
  };
}

// A bar as long as the step's wall time, coloured by the categories of its CPU time.
export function categoriesColumn({ steps, categories }: Data, rows: number[]): Column<number> {
  const longest = rows.reduce((most, at) => Math.max(most, steps[at].wall), 1);
  const show = (at: number): HTMLElement => {
    const pieces = steps[at].categories.map((cpu, each) => {
      const style = `flex:${cpu};background:${categoryColor(categories[each])}`;
      return cpu > 0 && html("div", { style, title: `${categories[each]}: ${duration(cpu)}` });
    });
    return html(
      "div",
      { class: "bar split", style: `width:${(100 * steps[at].wall) / longest}%` },
      ...pieces,
    );
  };
  return { heading: "", kind: "meter", show };
}

export function stepColumns(data: Data, rows: number[]): Column<number>[] {
  const { steps } = data;
  const outcome: Column<number> = {
    ...worded("Outcome", (at) => outcomeOf(steps[at])),
    show: (at) =>
      html(
        "span",
        { class: steps[at].failed ? "warning" : "faint" },
        outcomeOf(steps[at]) || (steps[at].status === 0 && "passed"),
      ),
  };
  return [
    stepColumn(data),
    { ...worded("Tool", (at) => steps[at].tool), show: (at) => toolLink(steps[at].tool) },
    worded("Kind", (at) => steps[at].kind),
    outcome,
    categoriesColumn(data, rows),
    measured("Wall", (at) => steps[at].wall, duration),
    measured("CPU", (at) => steps[at].cpu, duration),
    measured("Start", (at) => steps[at].start, duration),
    measured("Waiting for a CPU", (at) => steps[at].runqueue, duration),
    measured("I/O wait", (at) => steps[at].ioWait, duration),
    measured("Slack", (at) => steps[at].slackSeconds, seconds),
    measured("Peak memory", (at) => steps[at].peakRss, bytes),
  ];
}
