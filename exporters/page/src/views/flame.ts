// The flame graph, of the tools' stacks or of causes.
import { frameColor, MATCH_COLOR } from "../colors";
import { type Data, Kind, type Trie } from "../data";
import { card, type Child, html, link, missing, row } from "../dom";
import type { Filter } from "../filter";
import { type Box, hiddenMatches, type Layout, layOut, neighbour, pathOf } from "../flame_layout";
import {
  type Frame,
  invertedTree,
  matchingSamples,
  mergedStacks,
  uprightTree,
} from "../flame_tree";
import { baseName, counted, duration, percent } from "../format";
import { checkBox, searchBox } from "../inputs";
import { causeLink, type CauseTable, headerLink } from "../links";
import { choose, chosen, linkToView, remember } from "../state";
import { hideTooltip, showTooltip } from "../tooltip";

const ROW_PIXELS = 18;
const CHARACTER_PIXELS = 7;
const HINT = "Click a frame to zoom in. Arrow keys move, and Enter zooms.";
const TABLES_BY_KIND: Partial<Record<Kind, CauseTable>> = {
  [Kind.Template]: "templates",
  [Kind.Function]: "compiled",
  [Kind.Pass]: "passes",
};

function placed(left: number, width: number, depth: number): string {
  return `left:${100 * left}%;width:${100 * width}%;top:${depth * ROW_PIXELS}px`;
}

class FlameGraph {
  readonly status = html("div", { class: "status faint", role: "status" }, HINT);
  readonly found = html("span", { id: "found" });
  readonly links = html("span", { class: "row" });
  readonly graph = html("div", { class: "flames", onmouseleave: hideTooltip });
  private readonly total: number;
  private readonly tree = chosen("inverted") === null ? uprightTree : invertedTree;
  private whole?: Layout;
  // While there are matches to look for, the other frames lose their colours.
  private isPlain = false;

  constructor(
    private readonly data: Data,
    private readonly trie: Trie,
    private readonly own: Float64Array,
  ) {
    this.total = own.reduce((sum, count) => sum + count, 0);
  }

  draw(search: string): void {
    const { labels, nodes } = this.trie;
    const wanted = search.toLowerCase();
    const matches = search ? labels.text.map((text) => text.toLowerCase().includes(wanted)) : [];
    const matched: Frame | null = search
      ? this.tree(nodes, matchingSamples(nodes, this.own, matches))
      : null;
    const isMerged = Boolean(matched?.samples) && chosen("merged") !== null;
    this.isPlain = Boolean(matched?.samples) && !isMerged;
    const focus = chosen("focus")?.split(".").map(Number) ?? [];
    const layout = isMerged
      ? layOut(this.tree(...mergedStacks(nodes, this.own, matches)), focus)
      : (this.whole ??= layOut(this.tree(nodes, this.own), focus));
    const { boxes, top } = layout;
    const buttons = boxes.map((_, at) =>
      this.button(layout, at, matches, (to) => buttons[to]?.focus()),
    );
    const marks = (matched && !isMerged ? hiddenMatches(layout, matched, matches) : []).map(
      ([{ left, parent }, width]) =>
        html("div", { class: "hidden-match", style: placed(left, width, parent.depth + 1) }),
    );
    this.graph.replaceChildren(...buttons, ...marks);
    this.graph.style.height = `${(boxes[boxes.length - 1].depth + 2) * ROW_PIXELS}px`;
    this.found.textContent = matched ? `${percent(matched.samples / this.total)} match` : "";
    const reset = html(
      "button",
      { id: "reset", onclick: () => choose({ focus: null }) },
      "Zoom out",
    );
    this.links.replaceChildren(top.depth > 0 ? reset : "", this.linkOf(top.frame.label) || "");
  }

  private nameOf({ frame, rest }: Box): string {
    return rest
      ? counted(rest.length, "narrower frame")
      : (this.trie.labels.text[frame.label] ?? "all");
  }

  private linkOf(label: number): Child {
    const { labels } = this.trie;
    const [text, kind] = [labels.text[label], labels.kind[label]];
    if (this.trie === this.data.causeStacks) {
      const table = TABLES_BY_KIND[kind];
      if (kind === Kind.File) return headerLink(this.data, text, html("span", {}, baseName(text)));
      return table && causeLink(table, text, "Its row in the table");
    }
    const code = this.data.functions[labels.function[label]]?.code ?? null;
    return (
      code !== null &&
      html(
        "a",
        { id: "annotate", href: linkToView("code", { function: code }) },
        "Instructions of this function",
      )
    );
  }

  private button(
    { boxes, top }: Layout,
    at: number,
    matches: boolean[],
    move: (to: number) => void,
  ): HTMLElement {
    const box = boxes[at];
    const { samples, label } = box.frame;
    const { labels } = this.trie;
    const name = this.nameOf(box);
    const amount = (): string =>
      `${percent(samples / this.total)}, ${samples} samples, ${duration(samples * this.data.period)}`;
    const describe = (): void => void (this.status.textContent = `${amount()}: ${name}`);
    const color = matches[label]
      ? MATCH_COLOR
      : this.isPlain
        ? "var(--idle)"
        : frameColor(name, labels.kind[label] ?? 0);
    const attributes = {
      id: box.width === 1 ? `frame-${box.depth}` : `frame-${box.depth}-${at}`,
      class: box.rest ? "rest" : matches[label] && "match",
      style: placed(box.left, box.width, box.depth) + (box.rest ? "" : `;background:${color}`),
      "aria-label": name,
      tabindex: box === top ? 0 : -1,
      onfocus: describe,
      onmousemove: (event: MouseEvent) => {
        describe();
        const binary = this.data.strings[this.data.functions[labels.function[label]]?.binary];
        showTooltip(event, name, amount(), binary, box.rest && "Click to see them.");
      },
      onkeydown: (event: KeyboardEvent) => {
        move(neighbour(boxes, at, event.key));
        if (event.key.startsWith("Arrow")) event.preventDefault();
      },
      onclick: (event: Event) => {
        // Give the button the id that it will have after zooming, so that it keeps the focus.
        (event.target as HTMLElement).id = `frame-${box.depth}`;
        choose({ focus: pathOf(box) });
      },
    };
    const fits = name.length * CHARACTER_PIXELS < box.width * innerWidth;
    const short =
      labels.kind[label] === Kind.File
        ? baseName(name)
        : fits
          ? name
          : name.replace(/^(\w+::)+/, "");
    const text = box.isSqueezed ? `${percent(samples / this.total)} more, not to scale` : short;
    return html("button", attributes, box.width > 0.015 && text);
  }
}

export function flameGraph(
  data: Data,
  filter: Filter,
  trie: "stacks" | "causeStacks",
): HTMLElement {
  const own = filter.samplesByNode(trie);
  if (!own.some((count) => count > 0)) {
    return missing(
      "No samples",
      "Record a longer run, sample faster with -F, or choose more of this one.",
    );
  }
  const flames = new FlameGraph(data, data[trie], own);
  const merge = checkBox("merge", "merged", "Only the matches, merged", { focus: null });
  const draw = (search: string): void => {
    merge.hidden = search === "";
    flames.draw(search);
  };
  draw(chosen("search") ?? "");
  const search = searchBox("Search", (text) => {
    if (chosen("merged") !== null) remember({ focus: null });
    draw(text);
  });
  const invert = checkBox("invert", "inverted", "Leaves first", { focus: null });
  const table = trie === "stacks" && link(linkToView("functions"), "As a table");
  const controls = row(search, flames.found, merge, invert, table, flames.links);
  return card(null, html("div", { class: "pinned" }, controls, flames.status), flames.graph);
}

export function flameView(data: Data, filter: Filter): HTMLElement {
  return flameGraph(data, filter, "stacks");
}
