// The page's state. Everything that the user has chosen is kept in the URL's fragment.

type Key =
  | "view"
  | "step"
  | "stage"
  | "tool"
  | "phase"
  | "range"
  | "zoom"
  | "search"
  | "focus"
  | "inverted"
  | "function"
  | "sort"
  | "rows"
  | "measure"
  | "pauses"
  | "scope"
  | "window"
  | "merged"
  | "of"
  | "item"
  | "critical"
  | "cores"
  | "ordering";
export type Changes = Partial<Record<Key, string | number | null>>;
export type Span = [start: number, end: number];

// An invalid value in the URL. The message lists the valid values.
export class BadChoice extends Error {
  constructor(
    readonly key: Key,
    value: string,
    valid: string,
  ) {
    super(`“${value}” is not valid for ${key}. Choose ${valid}.`);
  }
}

export function chosen(key: Key): string | null {
  return new URLSearchParams(location.hash.slice(1)).get(key);
}

// The first option is the default.
export function chosenOf<Option extends string>(key: Key, options: Option[]): Option {
  const value = chosen(key) ?? options[0];
  const found = options.find((option) => option === value);
  if (found === undefined) throw new BadChoice(key, value, `from ${options.join(", ")}`);
  return found;
}

export function chosenIndex(key: Key, count: number): number | null {
  const text = chosen(key);
  if (text === null) return null;
  if (!/^\d+$/.test(text) || Number(text) >= count) {
    throw new BadChoice(key, text, `a whole number below ${count}`);
  }
  return Number(text);
}

export function chosenSpan(key: Key): Span | null {
  const text = chosen(key);
  if (text === null) return null;
  const [start, end] = text.split("-").map(Number);
  if (!(start < end && end < Infinity)) throw new BadChoice(key, text, "START-END in nanoseconds");
  return [start, end];
}

export function spanText([start, end]: Span): string {
  return `${Math.max(Math.floor(start), 0)}-${Math.ceil(end)}`;
}

export function linkTo(changes: Changes): string {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) state.delete(key);
    else state.set(key, String(value));
  }
  return `#${state.toString()}`;
}

// A link to another view. It keeps the filters, and drops what was chosen within this view.
export function linkToView(view: string, changes: Changes = {}): string {
  const dropped = { sort: null, rows: null, function: null, focus: null, search: null };
  return linkTo({ ...dropped, merged: null, of: null, item: null, view, ...changes });
}

export const NO_FILTER: Changes = { step: null, stage: null, tool: null, phase: null, range: null };

// Applies the changes, adds an entry to the browser's history, and redraws the page.
export function choose(changes: Changes): void {
  location.hash = linkTo(changes);
}

// Updates the URL without a redraw, for a view that has already shown the change itself.
export function remember(changes: Changes): void {
  history.replaceState(null, "", linkTo(changes));
}
