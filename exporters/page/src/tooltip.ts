import { type Child, html } from "./dom";

const GAP_PIXELS = 14;
const tooltip = html("div", { class: "tooltip", role: "tooltip" });

export function hideTooltip(): void {
  tooltip.remove();
}

// Shows the lines beside the pointer, on whichever side keeps them in the window.
export function showTooltip(
  { clientX, clientY }: MouseEvent,
  title: string,
  ...lines: Child[]
): void {
  const rest = lines.filter(Boolean).map((line) => html("div", {}, line));
  tooltip.replaceChildren(html("b", {}, title), ...rest);
  document.body.append(tooltip);
  const place = (at: number, size: number, room: number): string =>
    `${Math.max(at + GAP_PIXELS + size > room ? at - GAP_PIXELS - size : at + GAP_PIXELS, 0)}px`;
  tooltip.style.left = place(clientX, tooltip.offsetWidth, document.documentElement.clientWidth);
  tooltip.style.top = place(clientY, tooltip.offsetHeight, innerHeight);
}
