// Minimum utilization for the offline page. userspace/analysis/utilization/utilization_curve.h
// explains the measure, and sliding_window.h the method. Minima are exact, and quantiles are
// rounded to the nearest 1 / BINS. The vectors in tests/vectors/utilization.json hold this file and
// the C++ to the same answers.
import type { Point, WorstWindow } from "./data";
import type { Series } from "./series";

export const QUANTILES = [0.001, 0.01, 0.05];
const BINS = 10000;
const WORST_WINDOWS = 10;

interface Candidate extends WorstWindow {
  series: Series;
}

type Visit = (start: number, end: number, firstArea: number, lastArea: number) => void;

// Slides a window along the series, and visits each range of start times (a piece) over which the
// window's area changes linearly. A window as long as the series has one piece, of length 0.
function sweep({ times, levels }: Series, window: number, visit: Visit): void {
  let [left, right, area] = [0, 0, 0];
  for (; times[right + 1] < window; right++)
    area += levels[right] * (times[right + 1] - times[right]);
  area += levels[right] * (window - times[right]);
  const last = times[levels.length] - window;
  if (last === 0) visit(0, 0, area, area);
  for (let start = 0; start < last;) {
    const next = Math.min(times[left + 1], times[right + 1] - window);
    const nextArea = area + (levels[right] - levels[left]) * (next - start);
    if (next > start) visit(start, next, area, nextArea);
    if (times[left + 1] === next) left++;
    else right++;
    start = next;
    area = nextArea;
  }
}

// Spreads `weight` evenly from `low` to `high` in a histogram whose bin i covers i ± 0.5.
// `changes` holds the differences between neighbouring bins, so a wide range costs no more.
function spread(changes: Float64Array, low: number, high: number, weight: number): void {
  const firstBin = Math.round(low);
  const lastBin = Math.round(high);
  if (firstBin === lastBin) {
    changes[firstBin] += weight;
    changes[firstBin + 1] -= weight;
    return;
  }
  const inFirst = (weight * (firstBin + 0.5 - low)) / (high - low);
  const inLast = (weight * (high - lastBin + 0.5)) / (high - low);
  const inOthers = lastBin > firstBin + 1 ? weight / (high - low) : 0;
  changes[firstBin] += inFirst;
  changes[firstBin + 1] += inOthers - inFirst;
  changes[lastBin] += inLast - inOthers;
  changes[lastBin + 1] -= inLast;
}

export function measure(all: Series[], window: number): Point {
  const full = window * all[0].capacity;
  const changes = new Float64Array(BINS + 2);
  let least = full;
  let total = 0;
  for (const series of all) {
    sweep(series, window, (start, end, first, last) => {
      const low = (Math.min(first, last) / full) * BINS;
      const high = (Math.max(first, last) / full) * BINS;
      const weight = end - start || 1;
      spread(changes, low, high, weight);
      least = Math.min(least, first, last);
      total += weight;
    });
  }
  let [bin, inBin, reached] = [0, changes[0], changes[0]];
  const quantiles = QUANTILES.map((share) => {
    while (bin < BINS && reached < share * total * (1 - 1e-9)) reached += inBin += changes[++bin];
    return Math.max(bin / BINS, least / full);
  });
  return { window, minimum: least / full, quantiles };
}

// Returns the worst windows, worst first; the earlier one wins a tie. Windows from the same series
// do not overlap.
export function worstWindows(all: Series[], window: number): WorstWindow[] {
  const found: Candidate[] = [];
  const worstFreeOf = (series: Series): Candidate => {
    const taken = found.filter((each) => each.series === series).map((each) => each.start);
    const edges = taken.flatMap((start) => [start - window, start + window]);
    const worst = { series, start: Infinity, utilization: Infinity };
    const consider = (start: number, area: number): void => {
      const utilization = area / (window * series.capacity);
      if (!(
        utilization < worst.utilization ||
        (utilization === worst.utilization && start < worst.start)
      ))
        return;
      if (taken.every((other) => Math.abs(other - start) >= window))
        Object.assign(worst, { start, utilization });
    };
    sweep(series, window, (start, end, first, last) => {
      consider(start, first);
      consider(end, last);
      for (const edge of edges) {
        if (start < edge && edge < end)
          consider(edge, first + ((last - first) / (end - start)) * (edge - start));
      }
    });
    return worst;
  };
  const candidates = all.map(worstFreeOf);
  while (found.length < WORST_WINDOWS) {
    const [worst] = candidates.sort((a, b) => a.utilization - b.utilization || a.start - b.start);
    if (worst.utilization === Infinity) break;
    found.push(worst);
    candidates[0] = worstFreeOf(worst.series);
  }
  return found;
}
