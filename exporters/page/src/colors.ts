const hues = new Map([
  ["preprocess", 175],
  ["frontend", 215],
  ["optimize", 32],
  ["codegen", 155],
  ["assemble", 75],
  ["link", 275],
  ["lto", 320],
  ["gc", 0],
]);
// The hue, hue range and saturation for each Kind of frame.
const FRAME_COLORS = [
  [220, 1, 15],
  [212, 1, 70],
  [0, 1, 0],
  [14, 32, 80],
  [150, 30, 40],
  [255, 30, 45],
  [185, 30, 50],
  [250, 25, 55],
  [95, 40, 40],
];
export const MATCH_COLOR = "var(--match)";

function hash(text: string): number {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (sum * 31 + text.charCodeAt(at)) >>> 0;
  return sum;
}

// A name that is not a known category is assigned a new hue, far from the hues assigned before it.
export function categoryColor(name: string, lightness = "54%"): string {
  if (name === "other") return `hsl(220 10% ${lightness})`;
  const hue = hues.get(name) ?? (hues.size * 137) % 360;
  hues.set(name, hue);
  return `hsl(${hue} ${hue > 60 && hue < 190 ? 40 : 58}% ${lightness})`;
}

// Of what a build is bound by, and of what a step waits for.
export const REASON_COLORS: Record<string, string> = {
  slots: "hsl(215 60% 55%)",
  chain: "hsl(32 80% 55%)",
  cpu: "hsl(350 60% 58%)",
  io: "hsl(175 50% 42%)",
  waiting: "hsl(275 45% 60%)",
  ordering: "hsl(55 60% 46%)",
  network: "hsl(215 60% 55%)",
  lock: "hsl(32 80% 55%)",
  pipe: "hsl(135 40% 48%)",
  sleep: "hsl(275 45% 60%)",
  disk: "hsl(195 50% 50%)",
  other: "hsl(220 10% 58%)",
  unknown: "hsl(220 10% 58%)",
};

export function frameColor(text: string, kind: number): string {
  const [hue, spread, saturation] = FRAME_COLORS[kind];
  return `hsl(${hue + (hash(text) % spread)} ${saturation}% var(--shade))`;
}

// Reads a colour from the style sheet, for drawing on a canvas, where CSS variables do not apply.
export function themeColor(
  name: "ink" | "faint" | "rule" | "accent" | "warning" | "dim" | "card" | "idle",
): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
