// All elements are created here. Strings become text nodes and are never parsed as HTML, because
// names are untrusted.

export type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | number | boolean | null | ((event: never) => void)>;

function fill<Made extends Element>(made: Made, attributes: Attributes, children: Child[]): Made {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name.slice(2), value as EventListener);
    else if (value !== null && value !== false) made.setAttribute(name, String(value));
  }
  for (const child of children) if (child) made.append(child);
  return made;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function card(heading: string | null, ...children: Child[]): HTMLElement {
  return html("section", {}, heading && html("h2", {}, heading), ...children);
}

export function missing(what: string, remedy: string): HTMLElement {
  return card(what, html("p", { class: "faint" }, remedy));
}

export function note(...children: Child[]): HTMLElement {
  return html("p", { class: "faint" }, ...children);
}

export function row(...children: Child[]): HTMLElement {
  return html("div", { class: "row" }, ...children);
}

export function link(href: string, ...children: Child[]): HTMLElement {
  return html("a", { href }, ...children);
}

export function joined(items: Child[], separator: string): HTMLElement {
  return html("span", {}, ...items.flatMap((item, at) => (at > 0 ? [separator, item] : [item])));
}

// A figure in large type, with what it is above it and a remark below.
export function tile(title: Child, figure: Child, remark: Child = null): HTMLElement {
  const parts = [html("span", {}, title), html("b", {}, figure), html("small", {}, remark)];
  return html("div", { class: "tile" }, ...parts);
}

// A pair with nothing to say is left out.
export function facts(pairs: [string, Child][]): HTMLElement {
  const items = pairs.flatMap(([term, text]) =>
    text ? [html("dt", {}, term), html("dd", {}, text)] : [],
  );
  return html("dl", {}, ...items);
}

export function keyed(color: string, name: Child): HTMLElement {
  return html("span", {}, html("span", { class: "swatch", style: `background:${color}` }), name);
}

export function bar(share: number, color = "var(--accent)"): HTMLElement {
  return html("div", { class: "bar", style: `width:${100 * share}%;background:${color}` });
}

export interface Slice {
  name: string;
  color: string;
  amount: number;
  text: string;
  href?: string;
}

// One bar that is divided among the slices, and its legend.
export function stackedBar(all: Slice[]): HTMLElement {
  const slices = all.filter(({ amount }) => amount > 0);
  const total = slices.reduce((sum, { amount }) => sum + amount, 0);
  const pieces = slices.map(({ name, color, amount }) =>
    html("div", { title: name, style: `width:${(100 * amount) / total}%;background:${color}` }),
  );
  const keys = slices.map(({ name, color, text, href }) =>
    html("span", {}, keyed(color, href ? link(href, name) : name), " ", html("b", {}, text)),
  );
  return html(
    "div",
    {},
    html("div", { class: "stacked" }, ...pieces),
    html("div", { class: "legend" }, ...keys),
  );
}
