// The list of the service's builds.
import type { History } from "../data";
import { card, type Child, html, link, note, row } from "../dom";
import { bytes, clockTime, counted, seconds } from "../format";
import { path } from "../links";
import type { Build } from "../reports";
import { buildUrl } from "../service";
import { measured, sortableTable, worded } from "../table";

// The service does the search, because the page may hold only the newest builds.
export function historyForm({ search, by, labels, every }: History, isTrend: boolean): HTMLElement {
  const options = labels.map((label) => html("option", { selected: label === by }, label));
  const hint = "Job, directory, user or commit";
  const box = { type: "search", name: "search", size: 34, value: search };
  return html(
    "form",
    { class: "row", action: location.pathname + (isTrend ? "#view=trend" : "#") },
    html("input", { ...box, placeholder: hint, "aria-label": hint }),
    isTrend && html("label", {}, "By ", html("select", { name: "by" }, ...options)),
    isTrend &&
      html(
        "label",
        {},
        "every ",
        html("input", { type: "text", name: "every", size: 4, value: every }),
      ),
    html("button", {}, isTrend ? "Show" : "Search"),
    link("?since=10m", "All work of the last 10 minutes"),
  );
}

export function historyNotes({ builds, hasOlder, search, warnings }: History): Child[] {
  const none = search
    ? "No build matches every word of the search."
    : "There is no build yet. One is listed once the window in which it ended is over.";
  return [
    ...warnings.map((text) => html("p", { class: "warning" }, text)),
    builds.length === 0 && note(none),
    hasOlder &&
      note(
        `These are the newest ${counted(builds.length, "build")}. A search finds older ones too.`,
      ),
  ];
}

function outcomeOf({ exit_status, cut }: Build): string {
  if (exit_status === null) return "cut";
  return (exit_status === 0 ? "passed" : `failed (${exit_status})`) + (cut ? ", cut" : "");
}

export function buildsView(history: History): HTMLElement {
  const picked = new Set<Build>();
  const onclick = (): void => {
    const [now, base] = history.builds.filter((build) => picked.has(build));
    location.href = buildUrl(now.id, base.id);
  };
  const compare = html("button", { id: "compare", disabled: true, onclick }, "Compare");
  const pick = (build: Build): HTMLElement => {
    const onchange = (): void => {
      if (!picked.delete(build)) picked.add(build);
      compare.disabled = picked.size !== 2;
    };
    return html("input", { type: "checkbox", "aria-label": `Compare ${build.id}`, onchange });
  };
  const colorOf = ({ exit_status }: Build): string =>
    exit_status === null ? "faint" : exit_status === 0 ? "good" : "warning";
  // Two builds that began in the same second stay in the service's order.
  const age = new Map(history.builds.map((build, at) => [build, -at]));
  const table = sortableTable<Build>(
    [
      { heading: "", show: pick },
      {
        heading: "Started",
        kind: "text",
        value: (build) => age.get(build) ?? 0,
        show: (build) => link(buildUrl(build.id), clockTime(build.start_time)),
      },
      {
        ...worded("Outcome", outcomeOf),
        show: (build) => html("span", { class: colorOf(build) }, outcomeOf(build)),
      },
      measured("Wall", (build) => build.wall_seconds, seconds),
      measured("CPU", (build) => build.cpu_seconds, seconds),
      measured("Memory", (build) => build.peak_concurrent_rss_bytes, bytes),
      measured("Steps", (build) => build.steps, String),
      worded("Bound by", (build) => build.bound ?? "–"),
      worded("Tool", (build) => build.driver ?? "–"),
      worded("User", (build) => build.user),
      {
        heading: "Directory",
        kind: "wide",
        value: (build) => build.directory,
        show: (build) => path(build.directory ?? "–"),
      },
      { ...worded("Owner", (build) => build.owner ?? "–"), kind: "wide" },
    ],
    history.builds,
    "-Started",
  );
  const hint = html("span", { class: "faint" }, "Tick two builds to see them side by side.");
  const list = history.builds.length > 0 ? [row(compare, hint), table] : [];
  const made = card(null, ...historyNotes(history), ...list);
  made.className = "builds";
  return made;
}
