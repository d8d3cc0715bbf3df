import { categoryColor } from "../colors";
import type { Data } from "../data";
import { card, type Child, html, keyed, link, missing, note } from "../dom";
import type { Filter } from "../filter";
import { bytes, duration, known } from "../format";
import { toolLink } from "../links";
import { linkTo } from "../state";
import { type Column, measured, meter, sortableTable, worded } from "../table";
import { NO_PHASE, type PhaseTotal, phaseTotals } from "../totals";

export function phasesView(data: Data, filter: Filter): HTMLElement {
  if (data.phases.name.length === 0 && data.contexts.every(({ names }) => names.length === 0)) {
    return missing(
      "No phases",
      "Presets find those of gcc, clang, rustc, Go and the linkers. For another program, record with --phase SYMBOL.",
    );
  }
  const totals = phaseTotals(data, filter);
  const show = ({ name, isEstimate }: PhaseTotal): Child =>
    name === NO_PHASE
      ? name
      : html("span", {}, link(linkTo({ phase: name }), name), isEstimate && " ~");
  const columns: Column<PhaseTotal>[] = [
    { heading: "Phase", kind: "wide", value: (total) => total.name, show },
    { ...worded("Tool", (total) => total.tool), show: ({ tool }) => toolLink(tool) },
    {
      ...worded("Category", (total) => total.category),
      show: ({ category }) => keyed(categoryColor(category), category),
    },
    meter(
      totals,
      (total) => total.cpu,
      ({ category }) => categoryColor(category),
    ),
    measured("CPU", (total) => known(total.cpu), duration),
    measured("Self CPU", (total) => known(total.selfCpu), duration),
    measured("Wall", (total) => known(total.wall), duration),
    measured(
      "Count",
      (total) => known(total.count),
      (count) => String(count ?? "–"),
    ),
    measured("Peak memory", (total) => known(total.peakRss), bytes),
  ];
  return card(
    null,
    sortableTable(columns, totals, "-CPU"),
    totals.some((total) => total.isEstimate) &&
      note("~ is estimated from samples, in some or all runs. Other rows may hold the same time."),
    filter.range &&
      note(
        "Only the part of a phase that lies in the range counts. Its CPU is taken to be spread evenly, and its peak memory may lie outside the range.",
      ),
  );
}
