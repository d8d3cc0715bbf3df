// The utilization curve, drawn on a log axis.
import type { Point } from "../data";
import { html, keyed, svg } from "../dom";
import { duration, percent } from "../format";
import { choose } from "../state";
import { QUANTILES } from "../utilization";

const [LEFT, RIGHT, TOP, BOTTOM] = [46, 880, 12, 262];
const QUANTILE_COLORS = ["hsl(275 55% 62%)", "hsl(32 75% 52%)", "hsl(135 45% 48%)"];

export function quantileName(share: number): string {
  return `Worst ${100 * share}%`;
}

export function curveChart(points: Point[], selected: Point): HTMLElement {
  const [shortest, longest] = [points[0].window, points[points.length - 1].window];
  const xOf = (window: number): number =>
    LEFT + ((RIGHT - LEFT) * Math.log(window / shortest)) / (Math.log(longest / shortest) || 1);
  const yOf = (share: number): number => BOTTOM - (BOTTOM - TOP) * share;
  const chart = svg("svg", {
    class: "curve",
    viewBox: "0 0 910 304",
    role: "group",
    "aria-label": "Minimum utilization",
  });
  const label = (x: number, y: number, anchor: string, text: string): SVGElement =>
    svg("text", { x, y, "text-anchor": anchor }, text);
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    const y = yOf(share);
    chart.append(
      svg("line", { x1: LEFT, x2: RIGHT, y1: y, y2: y }),
      label(LEFT - 10, y + 4, "end", `${100 * share}%`),
    );
  }
  for (let window = shortest; window <= longest; window *= 10) {
    const x = xOf(window);
    chart.append(
      svg("line", { x1: x, x2: x, y1: TOP, y2: BOTTOM }),
      label(x, BOTTOM + 20, "middle", duration(window)),
    );
  }
  chart.append(label((LEFT + RIGHT) / 2, BOTTOM + 38, "middle", "Length of the window"));
  const line = (stroke: string, value: (point: Point) => number): void => {
    const corners = points.map((point) => `${xOf(point.window)},${yOf(value(point))}`);
    chart.append(svg("polyline", { points: corners.join(" "), style: `stroke:${stroke}` }));
  };
  QUANTILE_COLORS.forEach((color, at) => line(color, (point) => point.quantiles[at]));
  line("var(--accent)", (point) => point.minimum);
  points.forEach((point, at) => {
    const text = `${duration(point.window)}: ${percent(point.minimum)}`;
    const onkeydown = ({ key }: KeyboardEvent): void => {
      const next = at + Number(key === "ArrowRight") - Number(key === "ArrowLeft");
      if (next !== at && points[next]) choose({ window: next });
    };
    const attributes = {
      ...{
        cx: xOf(point.window),
        cy: yOf(point.minimum),
        r: 5,
        role: "button",
        "aria-label": text,
      },
      ...{ id: point === selected && "point", tabindex: point === selected && 0 },
      ...{
        "aria-pressed": String(point === selected),
        onkeydown,
        onclick: () => choose({ window: at }),
      },
    };
    chart.append(svg("circle", attributes, svg("title", {}, text)));
  });
  const keys = QUANTILES.map((share, at) => keyed(QUANTILE_COLORS[at], quantileName(share)));
  return html(
    "div",
    {},
    html("div", { class: "row" }, keyed("var(--accent)", "Minimum"), ...keys),
    chart,
  );
}
