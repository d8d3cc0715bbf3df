type Measure = number | null;

function scaled(value: Measure, units: string[], factor: number): string {
  if (value === null) return "–";
  let unit = 0;
  for (; value >= factor && unit + 1 < units.length; unit++) value /= factor;
  return `${value < 100 ? Number(value.toPrecision(3)) : Math.round(value)} ${units[unit]}`;
}

export function duration(nanoseconds: Measure): string {
  return nanoseconds === 0 ? "0" : scaled(nanoseconds, ["ns", "µs", "ms", "s"], 1000);
}

export function bytes(count: Measure): string {
  return scaled(count, ["B", "KiB", "MiB", "GiB", "TiB"], 1024);
}

export function percent(share: Measure): string {
  return share === null ? "–" : `${(100 * share).toFixed(1)}%`;
}

// Formats a time with enough digits to distinguish it from a time `resolution` later.
export function moment(time: number, resolution: number): string {
  const digits = Math.min(Math.max(Math.ceil(9 - Math.log10(resolution) - 1e-9), 0), 9);
  return `${(time / 1e9).toFixed(digits)} s`;
}
