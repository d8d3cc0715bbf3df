// Two builds side by side. The figures are those of `diff`, and links lead into the new build.
import { categoryColor } from "../colors";
import type { Comparison, Data, StepBar } from "../data";
import { bar, card, type Child, html, keyed, link, missing, note, tile } from "../dom";
import { bytes, capitalized, duration, seconds } from "../format";
import { CAUSE_TABLES, causeLink, path, stepLink } from "../links";
import type { CauseChange, Change, CpuChange, StepChange, Trend } from "../reports";
import { linkToView } from "../state";
import { type Column, measured, paged, plainTable, worded } from "../table";
import { plainTimeline } from "../timeline/model";
import { Painter } from "../timeline/painter";
import { hideTooltip, showTooltip } from "../tooltip";

const LANES_PIXELS = 110;
const TREND_CLASSES: Partial<Record<Trend, string>> = { grew: "warning", shrank: "good" };

function changeOf(percent: number | null, trend: Trend): HTMLElement {
  const text = percent === null ? "new" : `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`;
  const remark =
    trend === "within_noise"
      ? ", within the noise"
      : trend === "under_floor"
        ? ", too small to tell"
        : "";
  return html("span", { class: TREND_CLASSES[trend] ?? "faint" }, text + remark);
}

function summaryCard({ totals, headline, notes }: Comparison): HTMLElement {
  const [wall] = totals;
  const difference = seconds(Math.abs(wall.new - wall.base));
  const titles: Partial<Record<Trend, string>> = {
    grew: `The new build is ${difference} slower`,
    shrank: `The new build is ${difference} faster`,
  };
  const tiles = totals.map((total) => {
    const text = total.unit === "bytes" ? bytes : seconds;
    return tile(
      capitalized(total.name),
      `${text(total.base)} → ${text(total.new)}`,
      changeOf(total.change_percent, total.trend),
    );
  });
  const made = card(
    titles[wall.trend] ?? "The two builds take the same time, as far as can be told",
    note([headline, ...notes].join(" ")),
    html("div", { class: "tiles" }, ...tiles),
  );
  made.className = `headline ${wall.trend === "grew" ? "failed" : wall.trend === "shrank" ? "passed" : ""}`;
  return made;
}

function timelinesCard(data: Data, { baseSteps, baseWall }: Comparison): Child {
  const wall = Math.max(baseWall, data.wall, 1);
  const drawn = (title: string, steps: StepBar[]): HTMLElement[] => {
    const canvas = html("canvas", {
      role: "img",
      "aria-label": `The steps of the ${title.toLowerCase()} build`,
    });
    const painter = new Painter(
      canvas,
      plainTimeline(steps, data.categories, wall),
      [0, wall],
      LANES_PIXELS,
    );
    canvas.onpointerleave = hideTooltip;
    canvas.onpointermove = (event) => {
      const { bar: at } = painter.pick(event.offsetX, event.offsetY);
      if (at === undefined) hideTooltip();
      else showTooltip(event, steps[at].name, `${duration(steps[at].wall)} wall`);
    };
    return [html("h3", {}, title), canvas];
  };
  const remark =
    "A step has the colour of the category that took most of its CPU time. Of several recordings on a side, the last is drawn.";
  return (
    data.steps.length > 0 &&
    card(null, ...drawn("Base", baseSteps), ...drawn("New", data.steps), note(remark))
  );
}

function listCard<Row>(title: string, rows: Row[], columns: Column<Row>[]): Child {
  return (
    rows.length > 0 &&
    card(
      title,
      paged(rows, (shown) => plainTable(columns, shown)),
    )
  );
}

function changeColumns(rows: Change[], color: (row: Change) => string): Column<Change>[] {
  const most = Math.max(...rows.flatMap((each) => [each.base, each.new]));
  const bars = (each: Change): HTMLElement =>
    html(
      "div",
      { class: "pair" },
      bar(each.base / most, "var(--faint)"),
      bar(each.new / most, color(each)),
    );
  return [
    { heading: "Base above, new below", kind: "wide", show: bars },
    measured("Base", (each) => each.base, seconds),
    measured("New", (each) => each.new, seconds),
    { heading: "Change", kind: "text", show: (each) => changeOf(each.change_percent, each.trend) },
  ];
}

export function compareView(data: Data): HTMLElement {
  const { comparison } = data;
  if (!comparison) {
    return missing(
      "Nothing to compare with",
      "Make the page with phaseprof diff BASE NEW --format html",
    );
  }
  const { categories, phases } = comparison;
  const positions = new Map(data.steps.map(({ name }, at) => [name, at]));
  const step = (heading: string): Column<CpuChange> => ({
    heading,
    kind: "wide",
    show: ({ name }) => {
      const at = positions.get(name);
      return at === undefined ? path(name) : stepLink(data, at);
    },
  });
  const cpu: Column<CpuChange>[] = [
    measured("Base CPU", (each) => each.base_cpu_seconds, seconds),
    measured("New CPU", (each) => each.new_cpu_seconds, seconds),
  ];
  const inGraph = ({ name }: CpuChange): Child => link(linkToView("flame", { search: name }), name);
  return html(
    "div",
    {},
    summaryCard(comparison),
    listCard("The toolchain changed", comparison.toolchains, [
      worded("Tool", (each) => each.tool),
      worded("Base", (each) => each.base ?? "–"),
      { heading: "New", kind: "wide", show: (each) => each.new ?? "–" },
    ]),
    listCard<CauseChange>("Causes", comparison.causes, [
      {
        heading: "Cause",
        kind: "wide",
        show: ({ kind, name, explanation }) => causeLink(CAUSE_TABLES[kind], name, explanation),
      },
      ...cpu,
    ]),
    timelinesCard(data, comparison),
    listCard<StepChange>("Steps that changed", comparison.changed_steps, [
      step("Step"),
      ...cpu,
      {
        heading: "Change",
        kind: "text",
        show: (each) => changeOf(each.cpu_change_percent, each.cpu_trend),
      },
      worded("Mostly in", (each) => each.category),
      measured("Base memory", (each) => each.base_peak_rss_bytes, bytes),
      measured("New memory", (each) => each.new_peak_rss_bytes, bytes),
    ]),
    listCard<Change>("CPU by category", categories, [
      { heading: "Category", kind: "text", show: ({ name }) => keyed(categoryColor(name), name) },
      ...changeColumns(categories, ({ name }) => categoryColor(name)),
    ]),
    listCard<Change>("Phases that changed", phases, [
      worded("Phase", (each) => each.name),
      worded("Tool", (each) => each.tool ?? ""),
      ...changeColumns(phases, () => "var(--accent)"),
    ]),
    listCard("Added steps", comparison.added_steps, [step("Step"), cpu[1]]),
    listCard("Removed steps", comparison.removed_steps, [step("Step"), cpu[0]]),
    listCard("Cached steps, which the CPU totals leave out", comparison.cached_steps, [
      step("Step"),
      ...cpu,
    ]),
    listCard("Functions that grew", comparison.functions, [
      { heading: "Function", kind: "wide", show: inGraph },
      ...cpu,
    ]),
  );
}
