// Where each kind of name leads.
import type { Data } from "./data";
import { type Child, html, link } from "./dom";
import { baseName } from "./format";
import { linkTo, linkToView, NO_FILTER } from "./state";

export type CauseTable = "headers" | "templates" | "compiled" | "passes";
export const CAUSE_TABLES: Record<string, CauseTable> = {
  header: "headers",
  template: "templates",
  function: "compiled",
};

// In a narrow column, it is the start of such a name that is cut.
export function path(name: string): HTMLElement {
  const file = baseName(name);
  return html("bdi", {}, html("span", {}, name.slice(0, name.length - file.length)), file);
}

export function stepLink(
  data: Data,
  step: number,
  text: Child = path(data.steps[step].name),
): HTMLElement {
  return link(linkToView("timeline", { ...NO_FILTER, step, zoom: null }), text);
}

export function toolLink(tool: string): HTMLElement {
  return link(linkTo({ tool }), tool);
}

export function causeLink(of: CauseTable, item: string, text: Child = item): HTMLElement {
  return link(linkToView("causes", { of, item }), text);
}

// The page has the rows of the costliest headers only, and none for a source file.
export function headerLink(data: Data, file: string, text: Child = file): Child {
  return data.causes?.headers.some(({ header }) => header === file)
    ? causeLink("headers", file, text)
    : text;
}

export function chainSteps({ chain, steps }: Data): number[] {
  const positions = new Map(steps.map(({ id }, at) => [id, at]));
  return chain?.rows.map(({ id }) => positions.get(id) ?? 0) ?? [];
}

// Returns a function that links the words of a sentence that name a step or a header. A sentence may give only
// the last part of a step's name. That is linked if no other step has it, or if one of those that have it
// is on the critical path.
export function mentionLinker(data: Data): (sentence: string) => HTMLElement {
  const named = new Map<string, number>();
  data.steps.forEach(({ name }, at) => {
    // A bare word, such as "all", may be in the sentence for another reason.
    for (const form of new Set([name, baseName(name)]))
      if (/[./_]/.test(form)) named.set(form, named.has(form) ? -1 : at);
  });
  for (const at of chainSteps(data)) {
    const form = baseName(data.steps[at].name);
    if (named.get(form) === -1) named.set(form, at);
  }
  const linked = (word: string): Child => {
    const step = named.get(word) ?? -1;
    return step >= 0
      ? stepLink(data, step, word)
      : word.startsWith("/")
        ? headerLink(data, word.replace(/:\d+$/, ""), word)
        : word;
  };
  return (sentence) => {
    // Every other piece was between backquotes.
    const pieces = sentence
      .split(/`([^`]*)`/)
      .flatMap((piece, at) =>
        at % 2 === 1
          ? [html("code", {}, piece)]
          : piece.split(/(\)?[,:;.]?(?: \(?|$))/).map(linked),
      );
    return html("span", {}, ...pieces);
  };
}
