import { bar, type Child, html, note, row } from "./dom";
import { searchBox } from "./inputs";
import { choose, chosen, chosenIndex, chosenOf } from "./state";

const FIRST_ROWS = 200;

export interface Column<Row> {
  heading: string;
  show: (row: Row) => Child;
  // The value to sort by.
  value?: (row: Row) => number | string | null;
  // A `wide` or `code` column takes the room that is left.
  kind?: "text" | "wide" | "code" | "meter";
}

export function measured<Row>(
  heading: string,
  value: (row: Row) => number | null,
  text: (value: number | null) => string,
): Column<Row> {
  return { heading, value, show: (row) => text(value(row)) };
}

export function worded<Row>(heading: string, value: (row: Row) => string): Column<Row> {
  return { heading, value, show: value, kind: "text" };
}

// A bar for each row. The greatest of `rows` fills the column.
export function meter<Row>(
  rows: Row[],
  value: (row: Row) => number,
  color?: (row: Row) => string,
): Column<Row> {
  const most = rows.reduce((found, each) => Math.max(found, value(each) || 0), 0);
  const show = (each: Row): Child => value(each) > 0 && bar(value(each) / most, color?.(each));
  return { heading: "", kind: "meter", show };
}

function assemble<Row>(headings: HTMLElement[], columns: Column<Row>[], rows: Row[]): HTMLElement {
  const body = html("tbody");
  for (const each of rows) {
    const cells = columns.map(({ kind, show }) => html("td", { class: kind ?? null }, show(each)));
    for (const cell of cells) if (cell.matches(".wide, .code")) cell.title = cell.textContent;
    body.append(html("tr", {}, ...cells));
  }
  const table = html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body);
  return html("div", { class: "scrolls" }, table);
}

export function plainTable<Row>(columns: Column<Row>[], rows: Row[]): HTMLElement {
  const headings = columns.map(({ heading, kind }) =>
    html("th", { class: kind === "meter" ? kind : kind ? "text" : null }, heading),
  );
  return assemble(headings, columns, rows);
}

// Draws the first rows, and a button that shows more.
export function paged<Row>(rows: Row[], draw: (rows: Row[]) => HTMLElement): HTMLElement {
  const count = chosenIndex("rows", 1e9) ?? FIRST_ROWS;
  const more = html(
    "button",
    { id: "more", onclick: () => choose({ rows: 5 * count }) },
    "Show more",
  );
  const rest = count < rows.length && html("p", {}, `${count} of ${rows.length} rows `, more);
  return html("div", {}, draw(rows.slice(0, count)), rest);
}

// `usual` is the default sort order: a column's heading, prefixed with "-" for largest first.
export function sortableTable<Row>(
  columns: Column<Row>[],
  rows: Row[],
  usual: string,
): HTMLElement {
  const orders = columns.flatMap(({ heading }) => [heading, `-${heading}`]);
  const order = chosen("sort") === null ? usual : chosenOf("sort", orders);
  const sign = order.startsWith("-") ? -1 : 1;
  const sorted = columns[orders.indexOf(order) >> 1];
  const values = rows.map((row) => sorted.value?.(row) ?? -Infinity);
  const positions = [...rows.keys()].sort(
    (a, b) => sign * (Number(values[a] > values[b]) - Number(values[a] < values[b])),
  );
  const headings = columns.map((column, at) => {
    if (!column.value) return html("th", { class: column.kind ?? null }, column.heading);
    const descends = column === sorted ? sign > 0 : !column.kind;
    const onclick = (): void => choose({ sort: orders[2 * at + Number(descends)] });
    const direction = column === sorted && (sign > 0 ? "ascending" : "descending");
    return html(
      "th",
      { class: column.kind ? "text" : null, "aria-sort": direction },
      html("button", { id: `sort-${at}`, onclick }, column.heading),
    );
  });
  return paged(
    positions.map((at) => rows[at]),
    (shown) => assemble(headings, columns, shown),
  );
}

// A sortable table under a search box, which keeps the rows whose `name` contains the text.
export function searchableTable<Row>(
  columns: Column<Row>[],
  rows: Row[],
  usual: string,
  name: (row: Row) => string,
  ...controls: Child[]
): HTMLElement {
  const place = html("div");
  const draw = (text: string): void => {
    const wanted = text.toLowerCase();
    const found = text ? rows.filter((each) => name(each).toLowerCase().includes(wanted)) : rows;
    const nothing = note(text ? "No row matches." : "There is nothing in what is chosen.");
    place.replaceChildren(found.length > 0 ? sortableTable(columns, found, usual) : nothing);
  };
  draw(chosen("search") ?? "");
  return html("div", {}, row(searchBox("Search", draw), ...controls), place);
}
