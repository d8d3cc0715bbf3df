// Builds the step functions whose utilization the page shows. This repeats pause_utilization() in
// userspace/analysis/utilization/utilization.cpp, because the user chooses the pauses in an offline
// page. The vectors in tests/vectors/utilization.json hold both to the same answers.
import { positionsWhere } from "./columns";
import type { Data } from "./data";

// A step function: levels[i] out of `capacity` is in use from times[i] to times[i + 1].
export interface Series {
  times: Float64Array;
  levels: Float64Array;
  capacity: number;
}

// The start (positive weight) or end (negative) of a pause. A thread's pause has weight 1, and a
// pause of the whole process has the whole capacity as its weight.
type Edge = [time: number, weight: number];

function seriesOf(edges: Edge[], capacity: number, end: number): Series {
  const [times, levels] = [[0], [capacity]];
  let paused = 0;
  for (const [time, weight] of edges.sort((a, b) => a[0] - b[0])) {
    if (time >= end) break;
    paused += weight;
    if (time > times[times.length - 1]) times.push(time);
    levels[times.length - 1] = Math.max(capacity - paused, 0);
  }
  times.push(end);
  return { times: Float64Array.from(times), levels: Float64Array.from(levels), capacity };
}

export function pauseSeries(data: Data, pauses: string[], perThread: boolean): Series[] {
  const { name, thread, start, end } = data.phases;
  const capacity = perThread ? 1 : data.cores;
  const stops: Edge[] = [];
  const threads = new Map<number, Edge[]>();
  const chosen = positionsWhere(name.length, (at) => pauses.includes(data.strings[name[at]]));
  for (const at of chosen.sort((a, b) => start[a] - start[b])) {
    if (thread[at] < 0) {
      stops.push([start[at], capacity], [end[at], -capacity]);
      continue;
    }
    const edges = threads.get(thread[at]) ?? [];
    threads.set(thread[at], edges);
    // One thread's pauses may nest or overlap, but the thread must be counted only once.
    const from = Math.max(start[at], edges.at(-1)?.[0] ?? 0);
    if (from < end[at]) edges.push([from, 1], [end[at], -1]);
  }
  const groups =
    perThread && threads.size > 0 ? [...threads.values()] : [[...threads.values()].flat()];
  return groups.map((edges) => seriesOf([...stops, ...edges], capacity, data.wall));
}
