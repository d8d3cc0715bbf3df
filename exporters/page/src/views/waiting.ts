// What steps waited for.
import { REASON_COLORS } from "../colors";
import type { Data } from "../data";
import { card, html, keyed, link, note } from "../dom";
import type { Filter } from "../filter";
import { duration, percent } from "../format";
import { stepLink } from "../links";
import { linkTo } from "../state";
import { stepColumn, type Wait, waitsOf } from "../step_parts";
import { type Column, measured, meter, plainTable, sortableTable } from "../table";
import { noSteps, WHOLE_STEPS } from "./steps";

interface WaitTotal extends Wait {
  // Null if it was measured for no step.
  sum: number | null;
  longest: number;
}

export function waitingView(data: Data, filter: Filter): HTMLElement {
  const { steps } = data;
  if (steps.length === 0) return noSteps();
  const rows = filter.steps();
  const waits = waitsOf(data);
  const totals = waits.map((wait): WaitTotal => {
    const total: WaitTotal = { ...wait, sum: null, longest: rows[0] };
    for (const at of rows) {
      const time = wait.of(steps[at]);
      if (time === null) continue;
      total.sum = (total.sum ?? 0) + time;
      if (time > (wait.of(steps[total.longest]) ?? 0)) total.longest = at;
    }
    return total;
  });
  const wall = rows.reduce((sum, at) => sum + steps[at].wall, 0);
  const reasons = plainTable<WaitTotal>(
    [
      {
        heading: "Waiting for",
        kind: "text",
        show: ({ reason, title }) =>
          keyed(REASON_COLORS[reason], link(linkTo({ sort: `-${title}` }), title)),
      },
      meter(
        totals,
        ({ sum }) => sum ?? 0,
        ({ reason }) => REASON_COLORS[reason],
      ),
      measured(
        "Time",
        ({ sum }) => sum,
        (sum) => (sum === null ? "not measured" : duration(sum)),
      ),
      measured("Of the steps' time", ({ sum }) => (sum === null ? null : sum / wall), percent),
      {
        heading: "Longest in",
        kind: "wide",
        show: ({ sum, longest }) => Boolean(sum) && stepLink(data, longest),
      },
    ],
    [...totals].sort((a, b) => (b.sum ?? -1) - (a.sum ?? -1)),
  );
  // As for `report steps --sort wait`, the disk counts only once.
  const separate = waits.filter(({ reason }) => reason !== "disk");
  const allOf = (at: number): number | null =>
    separate.reduce<number | null>((sum, { of }) => {
      const time = of(steps[at]);
      return time === null ? sum : (sum ?? 0) + time;
    }, null);
  const columns: Column<number>[] = [
    stepColumn(data),
    measured("Wall", (at) => steps[at].wall, duration),
    measured("All waits", allOf, duration),
    ...waits.map(({ title, of }) => measured(title, (at: number) => of(steps[at]), duration)),
  ];
  const remark =
    "The time is summed over steps, so it can be longer than the build. I/O is the kernel's account, and mostly the same time as Disk. ";
  return html(
    "div",
    {},
    card("By reason", reasons, note(remark, filter.range && WHOLE_STEPS)),
    card("By step", sortableTable(columns, rows, "-All waits")),
  );
}
