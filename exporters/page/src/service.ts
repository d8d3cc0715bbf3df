// What the page does only when the service serves it.
import type { Data, Service } from "./data";
import { html } from "./dom";
import { NO_FILTER, remember } from "./state";

// With `base`, the page of the two builds side by side.
export function buildUrl(build: string, base?: string): string {
  return `?${new URLSearchParams(base ? { base, build } : { build }).toString()}`;
}

export function rangeForm({ since, until }: Service): HTMLElement {
  const field = (title: string, name: string, value: string): HTMLElement =>
    html("label", {}, `${title} `, html("input", { type: "text", name, value }));
  return html(
    "form",
    // Clear the fragment, because its indexes are valid only for the current time range.
    { class: "row", action: location.pathname + "#" },
    field("From", "since", since),
    field("to", "until", until),
    html("button", {}, "Show"),
    html("span", { class: "faint" }, "An age such as 10m, or a date and time."),
  );
}

// The fragment counts steps and times from the first window, so a URL such as ?since=10m would soon
// mean another step. This rewrites it to name the windows that are shown. If a link's first window
// has since been deleted, its choices are dropped, and the result says so.
// In the same way, ?build=last gets the build's id.
export function makeUrlLast({ service, isOfService, build }: Data): string | null {
  const query = new URLSearchParams(location.search);
  if (isOfService && build !== null)
    history.replaceState(null, "", buildUrl(build, query.get("base") ?? undefined) + location.hash);
  if (!service?.lastingSince) return null;
  const isStale = (query.get("first") ?? service.lastingSince) !== service.lastingSince;
  query.set("since", service.lastingSince);
  query.set("until", service.lastingUntil);
  query.set("first", service.lastingSince);
  const search = query.toString().replaceAll("%3A", ":");
  history.replaceState(null, "", `${location.pathname}?${search}${location.hash}`);
  if (!isStale) return null;
  remember({ ...NO_FILTER, zoom: null, focus: null, function: null, window: null });
  return "The oldest windows that this link showed are gone, so what it had selected is not shown.";
}
