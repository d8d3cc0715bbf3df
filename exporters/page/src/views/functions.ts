// The table of the tools' own hot functions.
import { positionsWhere } from "../columns";
import type { Data } from "../data";
import { card, link, missing } from "../dom";
import type { Filter } from "../filter";
import { baseName, percent } from "../format";
import { linkToView } from "../state";
import { type Column, measured, meter, searchableTable, worded } from "../table";
import { functionTotals } from "../totals";

export function functionsView(data: Data, filter: Filter): HTMLElement {
  const { functions, strings } = data;
  const own = filter.samplesByNode("stacks");
  const samples = own.reduce((sum, count) => sum + count, 0);
  if (samples === 0) {
    return missing(
      "No samples",
      "Record a longer run, sample faster with -F, or choose more of this one.",
    );
  }
  const { self, total } = functionTotals(data, own);
  const rows = positionsWhere(total.length, (at) => total[at] > 0);
  const keyOf = (at: number): string => `${functions[at].binary} ${functions[at].name}`;
  const uses = new Map<string, number>();
  for (const at of rows) uses.set(keyOf(at), (uses.get(keyOf(at)) ?? 0) + 1);
  const nameOf = (at: number): string =>
    functions[at].name + (uses.get(keyOf(at)) === 1 ? "" : functions[at].variant);
  const inGraph = (at: number): HTMLElement =>
    link(
      linkToView("flame", { search: functions[at].name, merged: 1, inverted: null }),
      nameOf(at),
    );
  const codeOf = (at: number): HTMLElement | false => {
    const { code } = functions[at];
    return code !== null && link(linkToView("code", { function: code }), "instructions");
  };
  const columns: Column<number>[] = [
    { heading: "Function", kind: "wide", value: nameOf, show: inGraph },
    worded("Binary", (at) => baseName(strings[functions[at].binary])),
    { heading: "Code", kind: "text", show: codeOf },
    meter(rows, (at) => self[at]),
    measured("Self", (at) => self[at] / samples, percent),
    measured("Self samples", (at) => self[at], String),
    measured("Total", (at) => total[at] / samples, percent),
    measured("Total samples", (at) => total[at], String),
  ];
  const all = data.annotations.length > 0 && link(linkToView("code"), "Those with instructions");
  return card(null, searchableTable(columns, rows, "-Self", nameOf, all));
}
