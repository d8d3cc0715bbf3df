// The contents of the timeline, independent of zoom. A bar is a step or a program, and a stripe is
// a phase within a bar.
import { groupPositions, positionsWhere } from "./columns";
import type { Data } from "./data";
import type { Filter } from "./filter";
import { bytes } from "./format";

export interface Bar {
  name: string;
  step: number | null;
  lane: number;
  start: number;
  end: number;
  isChosen: boolean;
  hasFailed: boolean;
  isOnChain: boolean;
}

export interface Stripe {
  name: string;
  // The category or phase name that decides the stripe's colour.
  key: string;
  start: number;
  end: number;
  isChosen: boolean;
}

export interface Counter {
  title: string;
  times: Float64Array;
  values: Float64Array;
  most: number;
}

export interface Timeline {
  wall: number;
  lanes: number;
  bars: Bar[];
  // The legend: every stripe's key.
  keys: string[];
  // A bar's stripes, outer phases before inner ones. They are computed on first use.
  stripesOf: (bar: number) => Stripe[];
  // The key of a bar's longest phase, which colours a bar that is too thin to show its stripes.
  mainKeyOf: (bar: number) => string | undefined;
  counters: Counter[];
}

// Adds bars, in extra lanes, for the programs that belong to no step. If there are steps, only
// programs with phases get one. Returns the index of each program's bar.
function barsOfPrograms(data: Data, filter: Filter, bars: Bar[]): Float64Array {
  const { programs, strings } = data;
  const byProgram = programs.step.slice();
  const hasPhases = new Uint8Array(byProgram.length);
  for (const program of data.phases.program) hasPhases[program] = 1;
  const firstLane = bars.reduce((most, bar) => Math.max(most, bar.lane + 1), 0);
  const laneEnds: number[] = [];
  const loose = positionsWhere(
    byProgram.length,
    (at) => byProgram[at] < 0 && (firstLane === 0 || hasPhases[at]),
  );
  for (const at of loose.sort((a, b) => programs.start[a] - programs.start[b])) {
    const [start, end] = [programs.start[at], programs.end[at]];
    const free = laneEnds.findIndex((laneEnd) => laneEnd <= start);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = end;
    const name = `${strings[programs.tool[at]]} (${programs.pid[at]})`;
    const looks = { isChosen: filter.step === null, hasFailed: false, isOnChain: false };
    byProgram[at] =
      bars.push({ name, step: null, lane: firstLane + lane, start, end, ...looks }) - 1;
  }
  return byProgram;
}

function countersOf({ busy, memory, cores }: Data): Counter[] {
  const counters: Counter[] = [];
  if (busy.time.length > 0) {
    counters.push({
      title: `Busy cores, of ${cores}`,
      times: busy.time,
      values: busy.cores,
      most: cores,
    });
  }
  if (memory.time.length > 0) {
    const most = memory.bytes.reduce((found, each) => Math.max(found, each), 1);
    counters.push({
      title: `Memory, up to ${bytes(most)}`,
      times: memory.time,
      values: memory.bytes,
      most,
    });
  }
  return counters;
}

export function timelineOf(data: Data, filter: Filter): Timeline {
  const { phases, strings } = data;
  const bars = data.steps.map(({ name, lane, start, wall, status, onChain }, step): Bar => ({
    ...{ name, step, lane, start, end: start + wall },
    ...{ isChosen: (filter.step ?? step) === step, hasFailed: Boolean(status), isOnChain: onChain },
  }));
  const byProgram = barsOfPrograms(data, filter, bars);
  const { name, category, start, end } = phases;
  const keys = category.some((each) => each !== category[0]) ? category : name;
  const phasesOf = groupPositions(
    phases.program.map((program) => byProgram[program]),
    bars.length,
  );
  const stripes: Stripe[][] = [];
  const stripesOf = (bar: number): Stripe[] =>
    (stripes[bar] ??= Array.from(phasesOf(bar), (at) => ({
      name: strings[name[at]],
      key: strings[keys[at]],
      start: start[at],
      end: end[at],
      isChosen: bars[bar].isChosen && filter.isInPhase(at),
    })).sort((a, b) => a.start - b.start || b.end - a.end));
  const mainKeyOf = (bar: number): string | undefined => {
    const own = phasesOf(bar);
    const longest = own.reduce(
      (best, at) => (end[at] - start[at] > end[best] - start[best] ? at : best),
      own[0],
    );
    return own.length > 0 ? strings[keys[longest]] : undefined;
  };
  const isKey = new Uint8Array(strings.length);
  for (const key of keys) isKey[key] = 1;
  return {
    wall: Math.max(data.wall, 1),
    lanes: bars.reduce((most, bar) => Math.max(most, bar.lane + 1), 0),
    keys: strings.filter((_, at) => isKey[at]),
    ...{ bars, stripesOf, mainKeyOf, counters: countersOf(data) },
  };
}
