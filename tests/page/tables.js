// Reads the page's tables, and compares their figures with the command line's.
const assert = require("node:assert/strict");

const UNITS = {
  ns: 1e-9,
  µs: 1e-6,
  ms: 1e-3,
  s: 1,
  B: 1,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
};

// Whether the text is the value, in seconds, bytes or percent, as nearly as its digits allow.
function shows(text, value) {
  if (typeof value === "string") return text === value;
  if (value === null) return text === "–" || text === "not measured";
  const [, number, unit] = text?.match(/^([-+]?[\d.]+) ?(%|[^ ,]*)/) ?? [];
  if (unit === "%") return Math.abs(number - value) <= 0.0501;
  if (!unit) return Number(number) === value;
  return Math.abs(number * UNITS[unit] - value) <= 0.00501 * value + 1e-9;
}

function expectShown(text, value, what) {
  assert.ok(shows(text, value), `${what} is shown as "${text}", but is ${value}`);
}

// The rows of the first table that has that first heading. Each maps headings to texts.
function rowsOf(page, first) {
  return page.evaluate((wanted) => {
    const texts = (row) => [...row.cells].map((cell) => cell.textContent);
    const table = [...document.querySelectorAll("table")].find(
      (each) => texts(each.rows[0])[0] === wanted,
    );
    const [headings, ...rows] = [...(table?.rows ?? [])].map(texts);
    return rows.map((row) => Object.fromEntries(row.map((text, at) => [headings[at], text])));
  }, first);
}

// The table must have exactly the expected rows, in any order. Each maps headings to values, and
// its first heading is the table's.
async function expectTable(page, first, expected) {
  const rows = await rowsOf(page, first);
  assert.equal(rows.length, expected.length, `the rows of ${first} at ${page.url()}`);
  const byName = new Map(rows.map((row) => [row[first], []]));
  for (const row of rows) byName.get(row[first]).push(row);
  for (const wanted of expected) {
    const named = byName.get(wanted[first]) ?? [];
    const at = named.findIndex((row) =>
      Object.entries(wanted).every(([heading, value]) => shows(row[heading], value)),
    );
    assert.ok(
      at >= 0,
      `${JSON.stringify(wanted)} is not among ${JSON.stringify(named)} at ${page.url()}`,
    );
    named.splice(at, 1);
  }
}

module.exports = { expectShown, expectTable, rowsOf };
