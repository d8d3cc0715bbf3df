// How the builds of each directory, or of each value of another label, have changed over time.
import type { History } from "../data";
import { card, html, link, note, row, svg } from "../dom";
import { bytes, clockTime, percent, seconds } from "../format";
import type { Build, TrendRow } from "../reports";
import { buildUrl } from "../service";
import { chosenOf, linkTo } from "../state";
import { measured, plainTable, worded } from "../table";
import { historyNotes } from "./builds";

const MOST_GROUPS = 20;
const MOST_PERIODS = 14;
const [LEFT, TOP, BOTTOM] = [64, 12, 132];
// What the page and a card take of the window's width.
const MARGINS = 70;

interface Metric {
  title: string;
  of: (build: Build) => number;
  text: (value: number) => string;
}

const METRICS: Record<string, Metric> = {
  cpu: { title: "CPU time", of: (build) => build.cpu_seconds, text: seconds },
  wall: { title: "Wall time", of: (build) => build.wall_seconds, text: seconds },
  memory: {
    title: "Peak memory",
    of: (build) => build.peak_concurrent_rss_bytes ?? 0,
    text: bytes,
  },
};

// A dot for each build, evenly spaced and the oldest first, and a line at each lasting change.
function chartOf(builds: Build[], metric: Metric, changed: (string | undefined)[]): SVGElement {
  const right = Math.max(innerWidth - MARGINS, 300);
  const most = Math.max(...builds.map(metric.of)) || 1;
  const yOf = (value: number): number => BOTTOM - ((BOTTOM - TOP) * value) / most;
  const label = (x: number, y: number, anchor: string, text: string): SVGElement =>
    svg("text", { x, y, "text-anchor": anchor }, text);
  const chart = svg("svg", {
    class: "curve",
    viewBox: `0 0 ${right} 160`,
    "aria-label": metric.title,
  });
  for (const value of [0, most / 2, most]) {
    const y = yOf(value);
    chart.append(
      svg("line", { x1: LEFT, x2: right, y1: y, y2: y }),
      label(LEFT - 10, y + 4, "end", metric.text(value)),
    );
  }
  chart.append(
    label(0, BOTTOM + 22, "start", clockTime(builds[0].start_time)),
    label(right, BOTTOM + 22, "end", clockTime(builds[builds.length - 1].start_time)),
  );
  const width = (right - LEFT) / builds.length;
  builds.forEach((build, at) => {
    const x = LEFT + width * at;
    if (changed.includes(build.id))
      chart.append(svg("line", { class: "changed", x1: x, x2: x, y1: 0, y2: BOTTOM }));
    const dot = svg(
      "circle",
      {
        ...{ cx: x + width / 2, cy: yOf(metric.of(build)), r: width < 8 ? 2 : 4 },
        class: build.exit_status !== 0 && "failed",
      },
      svg("title", {}, `${clockTime(build.start_time)}: ${metric.text(metric.of(build))}`),
    );
    // The list of builds is the way to them by keyboard.
    chart.append(svg("a", { href: buildUrl(build.id), tabindex: -1 }, dot));
  });
  return chart;
}

function groupCard(history: History, group: string, metric: Metric): HTMLElement {
  const builds = history.builds.filter((_, at) => history.groups[at] === group).reverse();
  const rows = history.trend.filter((each) => each.group === group);
  const changes = history.trend.flatMap(({ group: own, change }, at) => {
    if (own !== group || !change) return [];
    const position = builds.findIndex(({ id }) => id === change.build);
    const before = builds
      .slice(0, position)
      .filter((build) => build.exit_status === 0)
      .pop();
    return html(
      "p",
      { class: "change" },
      `${history.changes[at]}. `,
      link(buildUrl(change.build), "Open it"),
      ", or ",
      link(buildUrl(change.build, before?.id), "compare it with the build before"),
      ".",
    );
  });
  const table = plainTable<TrendRow>(
    [
      worded("From", (each) => clockTime(each.start_time)),
      measured("Builds", (each) => each.builds, String),
      measured("Failed", (each) => each.failed_builds, String),
      measured("Median wall", (each) => each.wall_seconds, seconds),
      measured("Median CPU", (each) => each.cpu_seconds, seconds),
      measured("Median memory", (each) => each.peak_concurrent_rss_bytes, bytes),
      measured(
        "Cache hits",
        ({ cache_hit_percent: hits }) => (hits === null ? null : hits / 100),
        percent,
      ),
    ],
    rows.slice(-MOST_PERIODS).reverse(),
  );
  const changed = rows.map(({ change }) => change?.build);
  return card(group, ...changes, chartOf(builds, metric, changed), table);
}

export function trendView(history: History): HTMLElement {
  const chosen = chosenOf("measure", Object.keys(METRICS));
  const choices = Object.entries(METRICS).map(([measure, { title }]) =>
    measure === chosen ? html("b", {}, title) : link(linkTo({ measure }), title),
  );
  const groups = [...new Set(history.groups)].filter((group) => group !== "");
  return html(
    "div",
    {},
    ...historyNotes(history),
    groups.length > 0 && row(...choices),
    groups.length === 0 &&
      history.builds.length > 0 &&
      note(`No build has the label ${history.by}.`),
    ...groups.slice(0, MOST_GROUPS).map((group) => groupCard(history, group, METRICS[chosen])),
    groups.length > MOST_GROUPS &&
      note(`These are the ${MOST_GROUPS} groups that were built last. Search for the others.`),
  );
}
