type Measure = number | null;

function scaled(value: Measure, units: string[], factor: number): string {
  if (value === null || isNaN(value)) return "–";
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
  return share === null || isNaN(share) ? "–" : `${(100 * share).toFixed(1)}%`;
}

// Formats a time with enough digits to distinguish it from a time `resolution` later.
export function moment(time: number, resolution: number): string {
  const digits = Math.min(Math.max(Math.ceil(9 - Math.log10(resolution) - 1e-9), 0), 9);
  return `${(time / 1e9).toFixed(digits)} s`;
}

export function seconds(count: Measure): string {
  return duration(count === null ? null : count * 1e9);
}

// For a sentence: long times are in minutes and hours.
export function elapsed(nanoseconds: number): string {
  const whole = Math.round(nanoseconds / 1e9);
  if (whole < 120) return duration(nanoseconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// A column has NaN for what was not measured.
export function known(value: number): Measure {
  return isNaN(value) ? null : value;
}

// In the reader's own time zone.
export function clockTime(time: string | number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}
