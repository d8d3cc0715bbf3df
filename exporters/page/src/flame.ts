import { frameColor, MATCH_COLOR } from "./colors";
import type { Data } from "./data";
import { card, html, missing } from "./dom";
import type { Filter } from "./filter";
import { type Frame, invertedTree, samplesUnder, uprightTree } from "./flame_tree";
import { duration, percent } from "./format";
import { choose, chosen, linkTo, remember } from "./state";

const ROW_PIXELS = 18;
const THINNEST = 0.002;
const MAX_BOXES = 3000;

interface Box {
  frame: Frame;
  parent: Box | null;
  depth: number;
  left: number;
  width: number;
}

// The frames from the root to the focused frame fill the whole width. The frames below are added
// breadth first, up to MAX_BOXES.
function layOut(root: Frame, focus: number[]): { boxes: Box[]; top: Box } {
  let top: Box = { frame: root, parent: null, depth: 0, left: 0, width: 1 };
  const boxes = [top];
  for (const label of focus) {
    const frame = top.frame.children().find((child) => child.label === label);
    if (!frame) break;
    top = { ...top, frame, parent: top, depth: top.depth + 1 };
    boxes.push(top);
  }
  for (let at = top.depth; at < boxes.length && boxes.length < top.depth + MAX_BOXES; at++) {
    const parent = boxes[at];
    let left = parent.left;
    for (const frame of parent.frame.children().sort((a, b) => b.samples - a.samples)) {
      const width = frame.samples / top.frame.samples;
      if (width < THINNEST) break;
      boxes.push({ frame, parent, depth: parent.depth + 1, left, width });
      left += width;
    }
  }
  return { boxes, top };
}

function pathOf(box: Box): string | null {
  const labels: number[] = [];
  for (; box.parent; box = box.parent) labels.push(box.frame.label);
  return labels.reverse().join(".") || null;
}

function neighbour(boxes: Box[], at: number, key: string): number {
  if (key === "ArrowUp") return boxes.findIndex((box) => box === boxes[at].parent);
  if (key === "ArrowDown") return boxes.findIndex((box) => box.parent === boxes[at]);
  const next = key === "ArrowLeft" ? at - 1 : key === "ArrowRight" ? at + 1 : -1;
  return boxes[next]?.depth === boxes[at].depth ? next : -1;
}

function controls(onSearch: (text: string) => void, ...more: (HTMLElement | false)[]): HTMLElement {
  const isInverted = chosen("inverted") !== null;
  const search = html("input", {
    ...{ id: "search", type: "search", placeholder: "Search", "aria-label": "Search" },
    value: chosen("search"),
    oninput: () => {
      remember({ search: search.value || null });
      onSearch(search.value);
    },
  });
  const onchange = (): void => choose({ inverted: isInverted ? null : 1, focus: null });
  const invert = html("input", { id: "invert", type: "checkbox", checked: isInverted, onchange });
  return html("div", { class: "row" }, search, html("label", {}, invert, " Leaves first"), ...more);
}

export function flameView(data: Data, filter: Filter): HTMLElement {
  const { labels, nodes } = data;
  const own = filter.samplesByNode();
  const root = (chosen("inverted") === null ? uprightTree : invertedTree)(nodes, own);
  if (root.samples === 0) {
    return missing(
      "No samples",
      "Record a longer run, sample faster with -F, or choose more of this one.",
    );
  }
  const { boxes, top } = layOut(root, chosen("focus")?.split(".").map(Number) ?? []);
  const nameOf = ({ frame }: Box): string => labels.text[frame.label] ?? "all";
  const hint =
    "Click a frame to zoom in; a hot function then offers its instructions. Arrow keys move.";
  const status = html("div", { class: "status faint", role: "status" }, hint);
  const buttons = boxes.map((box, at) => {
    const { samples } = box.frame;
    const describe = (): void => {
      status.textContent = `${percent(samples / root.samples)}, ${samples} samples, ${duration(samples * data.period)}: ${nameOf(box)}`;
    };
    const onkeydown = (event: KeyboardEvent): void => {
      buttons[neighbour(boxes, at, event.key)]?.focus();
      if (event.key.startsWith("Arrow")) event.preventDefault();
    };
    const style = `left:${100 * box.left}%;width:${100 * box.width}%;top:${box.depth * ROW_PIXELS}px`;
    return html(
      "button",
      {
        ...{ style, onkeydown, onfocus: describe, onmouseenter: describe },
        ...{
          id: box.width === 1 ? `frame-${box.depth}` : `frame-${box.depth}-${at}`,
          "aria-label": nameOf(box),
        },
        tabindex: box === top ? 0 : -1,
        onclick: (event: Event) => {
          // Give the button the id that it will have after zooming, so that it keeps the keyboard
          // focus.
          (event.target as HTMLElement).id = `frame-${box.depth}`;
          choose({ focus: pathOf(box) });
        },
      },
      box.width > 0.015 && nameOf(box),
    );
  });
  const found = html("span", { id: "found" });
  const highlight = (text: string): void => {
    const wanted = text.toLowerCase();
    const matches = text ? labels.text.map((label) => label.toLowerCase().includes(wanted)) : [];
    boxes.forEach((box, at) => {
      const { label } = box.frame;
      buttons[at].style.background = matches[label]
        ? MATCH_COLOR
        : frameColor(nameOf(box), labels.kind[label] ?? 0);
    });
    found.textContent =
      text && `${percent(samplesUnder(nodes, own, matches) / root.samples)} match`;
  };
  highlight(chosen("search") ?? "");
  const annotated = data.annotations.findIndex((each) => each.function === nameOf(top));
  const open = html(
    "a",
    { id: "annotate", href: linkTo({ view: "code", function: annotated }) },
    "Instructions of this function",
  );
  const reset = html("button", { id: "reset", onclick: () => choose({ focus: null }) }, "Zoom out");
  const height = (boxes[boxes.length - 1].depth + 1) * ROW_PIXELS;
  return card(
    null,
    html(
      "div",
      { class: "pinned" },
      controls(highlight, top.depth > 0 && reset, annotated >= 0 && open, found),
      status,
    ),
    html("div", { class: "flames", style: `height:${height}px` }, ...buttons),
  );
}
