// All elements are created here. Strings become text nodes and are never parsed as HTML, because
// names are untrusted.

export type Child = Node | string | null | false;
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

export function facts(pairs: [string, string][]): HTMLElement {
  const items = pairs.flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]);
  return html("dl", {}, ...items);
}

export function keyed(color: string, name: string): HTMLElement {
  return html("span", {}, html("span", { class: "swatch", style: `background:${color}` }), name);
}

export function bar(share: number, color = "var(--accent)"): HTMLElement {
  return html("div", { class: "bar", style: `width:${100 * share}%;background:${color}` });
}
