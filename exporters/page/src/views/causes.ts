// The headers, templates and functions that compilers spent their time on.
import type { Data } from "../data";
import { card, type Child, facts, html, joined, link, missing, note } from "../dom";
import type { Filter } from "../filter";
import { baseName, capitalized, counted, percent, seconds } from "../format";
import { causeLink, type CauseTable, headerLink, path } from "../links";
import type { Cause, Causes, Compiled, Header, Pass, Template } from "../reports";
import { chosen, chosenOf, linkToView } from "../state";
import { type Column, measured, meter, searchableTable, worded } from "../table";
import { flameGraph } from "./flame";

const TITLES = {
  headers: "Headers",
  templates: "Templates",
  compiled: "Compiled functions",
  passes: "Passes",
  flame: "Flame graph",
};

interface Listing<Row> {
  rows: Row[];
  heading: string;
  nameOf: (row: Row) => string;
  columns: Column<Row>[];
  details: (row: Row) => [string, Child][];
  remark: string;
}

function place(data: Data, file: string | null, line: number | null): Child {
  if (file === null) return null;
  return headerLink(
    data,
    file,
    html("span", { title: file }, baseName(file) + (line ? `:${line}` : "")),
  );
}

function headers(data: Data, rows: Header[]): Listing<Header> {
  const includers = ({ includes }: Header): Child[] =>
    includes.map(({ file, line, steps }) =>
      html("span", {}, place(data, file, line), ` (${counted(steps, "step")})`),
    );
  return {
    ...{ rows, heading: "Header", nameOf: (row) => row.header },
    columns: [
      measured("Self", (row) => row.self_cpu_seconds, seconds),
      measured("Templates", (row) => row.instantiation_cpu_seconds, seconds),
      measured("Rebuild", (row) => row.rebuild_cpu_seconds, seconds),
    ],
    details: (row) => [
      [
        "If it changes",
        `${row.readers_exact ? "" : "At least "}${seconds(row.rebuild_cpu_seconds)} of CPU runs again`,
      ],
      [
        "Usual route",
        joined(
          [...row.include_chain.map((file) => place(data, file, null)), baseName(row.header)],
          " › ",
        ),
      ],
      ["Included by", joined(includers(row), ", ")],
    ],
    remark:
      "CPU is the parsing of a header and all that it includes. Templates is what their code instantiates. Rebuild is the CPU of all that would run again if it changed." +
      (rows.every((row) => row.readers_exact)
        ? ""
        : " In some rows, Steps and Rebuild are lower bounds."),
  };
}

function templates(data: Data, rows: Template[]): Listing<Template> {
  const declared = (row: Template): Child => place(data, row.header, row.line);
  return {
    ...{ rows, heading: "Template", nameOf: (row) => row.template },
    columns: [
      measured("Self", (row) => row.self_cpu_seconds, seconds),
      { ...worded("Declared in", (row) => baseName(row.header ?? "")), show: declared },
    ],
    details: (row) => [["Declared in", declared(row)]],
    remark: "CPU includes the templates that one needs. Steps is a lower bound.",
  };
}

function compiled(data: Data, rows: Compiled[]): Listing<Compiled> {
  const source = (row: Compiled): Child => place(data, row.source, row.line);
  const pass = (row: Compiled): Child =>
    row.costliest_pass && causeLink("passes", row.costliest_pass);
  return {
    ...{ rows, heading: "Function", nameOf: (row) => row.function },
    columns: [
      { ...worded("Costliest pass", (row) => row.costliest_pass ?? ""), show: pass },
      { ...worded("Source", (row) => baseName(row.source ?? "")), show: source },
    ],
    details: (row) => [
      ["Source", source(row)],
      ["Costliest pass", pass(row)],
    ],
    remark:
      "CPU is the time to optimize and generate a function, with what was inlined into it. Steps is a lower bound.",
  };
}

function passes(rows: Pass[]): Listing<Pass> {
  return {
    ...{ rows, heading: "Pass", nameOf: (row) => row.pass },
    columns: [worded("Tool", (row) => row.tool), worded("Category", (row) => row.category ?? "")],
    details: (row) => [["Tool", row.tool]],
    remark: "These are the compilers' own passes.",
  };
}

function listed<Row extends Cause>(
  of: CauseTable,
  listing: Listing<Row>,
  { mostRows }: Causes,
  filter: Filter,
): Child[] {
  const { rows, heading, nameOf } = listing;
  const item = chosen("item");
  const details = rows
    .filter((row) => nameOf(row) === item)
    .map((row) => {
      const cost = `${seconds(row.cpu_seconds)} of CPU in ${counted(row.steps, "step")}, which is ${percent(row.cpu_percent / 100)} of the compilers' time`;
      const graph = link(
        linkToView("causes", { of: "flame", search: item }),
        "See it in the flame graph",
      );
      return card(item, facts([["Cost", cost], ...listing.details(row)]), html("p", {}, graph));
    });
  const show = (row: Row): Child =>
    causeLink(of, nameOf(row), of === "headers" ? path(nameOf(row)) : nameOf(row));
  const columns: Column<Row>[] = [
    { heading, kind: "wide", value: nameOf, show },
    meter(rows, (row) => row.cpu_seconds),
    measured("CPU", (row) => row.cpu_seconds, seconds),
    measured("Share", (row) => row.cpu_percent / 100, percent),
    measured("Steps", (row) => row.steps, String),
    ...listing.columns,
  ];
  const remarks = [
    listing.remark,
    rows.length === mostRows && `These are the costliest ${mostRows}.`,
    !filter.isEmpty && "This table is of the whole recording. The flame graph follows the filter.",
  ];
  return [
    ...details,
    item !== null &&
      details.length === 0 &&
      missing(item, "It is not among the costliest, which the table lists."),
    card(
      null,
      note(joined(remarks.filter(Boolean), " ")),
      searchableTable(columns, rows, "-CPU", nameOf),
    ),
  ];
}

export function causesView(data: Data, filter: Filter): HTMLElement {
  const { causes } = data;
  if (!causes) return missing("No causes", capitalized(data.whyNoCauses ?? ""));
  const of = chosenOf("of", Object.keys(TITLES) as (keyof typeof TITLES)[]);
  const tabs = Object.entries(TITLES).map(([each, title]) =>
    html(
      "a",
      {
        id: `of-${each}`,
        href: linkToView("causes", { of: each }),
        "aria-current": each === of && "page",
      },
      title,
    ),
  );
  const draw = {
    headers: () => listed("headers", headers(data, causes.headers), causes, filter),
    templates: () => listed("templates", templates(data, causes.templates), causes, filter),
    compiled: () => listed("compiled", compiled(data, causes.compiled), causes, filter),
    passes: () => listed("passes", passes(causes.passes), causes, filter),
    flame: () => [flameGraph(data, filter, "causeStacks")],
  };
  return html("div", {}, html("div", { class: "tabs" }, ...tabs), ...draw[of]());
}
