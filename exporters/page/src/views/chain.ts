// The critical path as a list.
import type { Data } from "../data";
import { card, html, link, missing, note } from "../dom";
import type { Filter } from "../filter";
import { baseName, counted, duration, percent, seconds } from "../format";
import { chainSteps, stepLink } from "../links";
import { linkToView, NO_FILTER } from "../state";
import { measured, paged, plainTable } from "../table";

export function noBuild(what: string): HTMLElement {
  return missing(
    what,
    "That needs the recording of one whole build. Make one with phaseprof record -- COMMAND",
  );
}

export function chainView(data: Data, filter: Filter): HTMLElement {
  const { chain, verdict, steps } = data;
  if (!chain || !verdict) return noBuild("No critical path");
  const positions = chainSteps(data);
  const links = chain.rows;
  const chosen = new Set(filter.steps());
  const place = (at: number): HTMLElement => {
    const { start, wall } = steps[positions[at]];
    const delay = Math.min(links[at].delay_seconds * 1e9, start);
    const width = (time: number): string => `${(100 * time) / data.wall}%`;
    return html(
      "div",
      { class: "track" },
      html("div", {
        class: "delay",
        style: `margin-left:${width(start - delay)};width:${width(delay)}`,
      }),
      html("div", { class: "bar", style: `width:${width(wall)}` }),
    );
  };
  const reads = (at: number): HTMLElement => {
    const { file, link: kind } = links[at];
    return html("span", { title: file }, file ? baseName(file) : kind && `(${kind})`);
  };
  const table = (rows: number[]): HTMLElement =>
    plainTable<number>(
      [
        { heading: "Step", kind: "wide", show: (at) => stepLink(data, positions[at]) },
        { heading: "When it ran", kind: "meter", show: place },
        measured("Start", (at) => steps[positions[at]].start, duration),
        measured("Wall", (at) => steps[positions[at]].wall, duration),
        measured("Of the path", (at) => links[at].chain_percent / 100, percent),
        measured("Delay", (at) => links[at].delay_seconds, seconds),
        { heading: "Delayed by", kind: "text", show: (at) => links[at].delayed_by },
        { heading: "Reads", kind: "text", show: reads },
      ],
      rows,
    );
  const title = `The critical path has ${counted(links.length, "step")}, and takes ${seconds(verdict.chainSeconds)}`;
  const onTimeline = linkToView("timeline", { ...NO_FILTER, critical: 1, zoom: null });
  const made = card(
    title,
    html(
      "p",
      {},
      "Each step needs the one above it, so they cannot run side by side, however many jobs there are.  ",
      link(onTimeline, "See it on the timeline"),
    ),
    paged(
      [...links.keys()].filter((at) => chosen.has(positions[at])),
      table,
    ),
    ...chain.notes.map((text) => note(text)),
  );
  made.classList.add("gantt");
  return made;
}
