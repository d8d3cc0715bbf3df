import type { Call, Data } from "../data";
import { card, missing, note } from "../dom";
import type { Filter } from "../filter";
import { duration, percent } from "../format";
import { type Column, measured, paged, plainTable } from "../table";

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
    !filter.isEmpty && note("Calls are totals of the whole recording."),
    paged(calls, (rows) => plainTable(columns, rows)),
  );
}
