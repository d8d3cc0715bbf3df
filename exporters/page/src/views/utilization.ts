import { curveChart, quantileName } from "./curve";
import type { Data, Point, WorstWindow } from "../data";
import { card, html, missing, note } from "../dom";
import { duration, moment, percent } from "../format";
import { pauseSeries, type Series } from "../series";
import {
  BadChoice,
  type Changes,
  choose,
  chosen,
  chosenIndex,
  chosenOf,
  linkToView,
  NO_FILTER,
  spanText,
} from "../state";
import { measured, plainTable } from "../table";
import { measure, QUANTILES, worstWindows } from "../utilization";

interface Options {
  measure: "busy" | "pauses";
  scope: "system" | "thread";
  pauses: string[];
}

interface Curve {
  series: Series[];
  points: Point[];
}

const curves = new Map<string, Curve>();

function curveOf(data: Data, options: Options): Curve {
  if (options.measure === "busy") return { series: [], points: data.busyCurve };
  const key = JSON.stringify(options);
  let curve = curves.get(key);
  if (!curve) {
    performance.mark("curve");
    const series = pauseSeries(data, options.pauses, options.scope === "thread");
    const points = data.windows.map((window) => measure(series, window));
    curves.set(key, (curve = { series, points }));
  }
  return curve;
}

// Separates the names of pauses in the URL. No name contains a control character.
const SEPARATOR = "\n";

function chosenOptions(data: Data): Options {
  const names = data.pauses.map((pause) => pause.name);
  const usual = data.pauses.filter((pause) => pause.isDefault).map((pause) => pause.name);
  const pauses = chosen("pauses")?.split(SEPARATOR).filter(Boolean) ?? usual;
  const unknown = pauses.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new BadChoice("pauses", unknown, `from ${names.join(", ") || "none"}`);
  const measures: Options["measure"][] = ["busy"];
  if (names.length > 0) measures.splice(usual.length > 0 ? 0 : 1, 0, "pauses");
  return {
    measure: chosenOf("measure", measures),
    scope: chosenOf("scope", ["system", "thread"]),
    pauses: names.filter((name) => pauses.includes(name)),
  };
}

function optionsCard(data: Data, options: Options): HTMLElement {
  let count = 0;
  const input = (
    name: string,
    checked: boolean,
    changes: Changes,
    title: string,
    help: string,
  ): HTMLElement => {
    const type = name === "pauses" ? "checkbox" : "radio";
    const box = html("input", {
      id: `option-${count++}`,
      type,
      name,
      checked,
      onchange: () => choose(changes),
    });
    return html("label", {}, box, ` ${title}`, html("small", {}, help));
  };
  const radio = (
    key: "measure" | "scope",
    value: string,
    title: string,
    help: string,
  ): HTMLElement => input(key, options[key] === value, { [key]: value }, title, help);
  const group = (title: string, ...inputs: (HTMLElement | false)[]): HTMLElement =>
    html("fieldset", {}, html("legend", {}, title), ...inputs);
  const measures = group(
    "Useful work is",
    radio("measure", "busy", "Busy cores", `Of the ${data.cores} that it may use. For a build.`),
    data.pauses.length > 0 &&
      radio("measure", "pauses", "Time outside pauses", "For a program with a collector."),
  );
  if (options.measure === "busy") return card(null, measures);
  const scopes = group(
    "Measured for",
    radio("scope", "system", "System", "A pause of one thread takes one core."),
    radio("scope", "thread", "Per-thread", "Each thread alone; the worst one counts."),
  );
  const pauses = data.pauses.map(({ name, help }) => {
    const others = options.pauses.filter((each) => each !== name);
    const isOn = others.length < options.pauses.length;
    return input(
      "pauses",
      isOn,
      { pauses: (isOn ? others : [...others, name]).join(SEPARATOR) },
      name,
      help,
    );
  });
  return card(null, measures, scopes, group("Pauses", ...pauses));
}

function pointCard(point: Point, worst: WorstWindow[]): HTMLElement {
  const { window } = point;
  const link = ({ start }: WorstWindow): HTMLElement => {
    const zoom = spanText([start - 2 * window, start + 3 * window]);
    const href = linkToView("timeline", {
      ...NO_FILTER,
      range: spanText([start, start + window]),
      zoom,
    });
    return html(
      "a",
      { href },
      `${moment(start, window / 10)} to ${moment(start + window, window / 10)}`,
    );
  };
  const figures = QUANTILES.map(
    (share, at) => `${quantileName(share).toLowerCase()}: ${percent(point.quantiles[at])}`,
  );
  return card(
    `Windows of ${duration(window)}`,
    html("p", { id: "figures" }, [`Minimum: ${percent(point.minimum)}`, ...figures].join("; ")),
    plainTable<WorstWindow>(
      [
        { heading: "Worst windows", kind: "wide", show: link },
        measured("Utilization", (each) => each.utilization, percent),
      ],
      worst,
    ),
  );
}

export function utilizationView(data: Data): HTMLElement {
  const unknown = missing(
    "Utilization is not known",
    "The times at which cores were busy were not recorded. Set busy_intervals = true for the service, or use phaseprof record. For pauses, add --preset go-gc or gcc-gc.",
  );
  if (data.wall <= 0 || data.busyCurve.length + data.pauses.length === 0) return unknown;
  const options = chosenOptions(data);
  const beside = (...cards: HTMLElement[]): HTMLElement =>
    html(
      "div",
      { class: "sidebar" },
      html("div", {}, optionsCard(data, options)),
      html("div", {}, ...cards),
    );
  if (options.measure === "busy" && data.busyCurve.length === 0) return beside(unknown);
  if (options.measure === "pauses" && options.pauses.length === 0) {
    return beside(missing("No pauses are chosen", "Choose the phases that count as pauses."));
  }
  const { series, points } = curveOf(data, options);
  const point = points[chosenIndex("window", points.length) ?? Math.max(points.length - 10, 0)];
  point.worst ??= worstWindows(series, point.window);
  const help =
    "The least share of useful work in any window of each length, over the whole recording. Choose a point.";
  return beside(
    card("Minimum utilization", note(help), curveChart(points, point)),
    pointCard(point, point.worst),
  );
}
