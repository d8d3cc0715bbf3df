// The contents of the timeline, independent of zoom. A bar is a step, or a program that is in no
// step. Its phases colour it.
import { groupPositions, positionsWhere } from "../columns";
import type { Data, StepBar } from "../data";
import type { Filter } from "../filter";
import { bytes } from "../format";
import { chainSteps } from "../links";
import { type Cover, paintOf } from "./coverage";

const MAX_LEGEND_KEYS = 12;

export interface Bar {
  name: string;
  step: number | null;
  lane: number;
  start: number;
  end: number;
  hasFailed: boolean;
}

export interface Counter {
  title: string;
  times: Float64Array;
  values: Float64Array;
  most: number;
  text: (value: number) => string;
}

export interface Timeline {
  wall: number;
  bars: Bar[];
  // The bars of the critical path, first to last.
  chain: number[];
  // The names of the colours. The first is that of time in no phase.
  keys: string[];
  // Reports what colours the bar.
  cover: (bar: number, add: Cover) => void;
  // The phases of the bar that hold that time, outermost first.
  phasesAt: (bar: number, time: number) => number[];
  counters: Counter[];
}

function barOf({ name, lane, start, wall }: StepBar, step: number | null, hasFailed: boolean): Bar {
  return { name, step, lane, start, end: start + wall, hasFailed };
}

// Adds bars, in extra lanes, for the programs that belong to no step. If there are steps, only
// programs with phases get one. Returns the index of each program's bar.
function barsOfPrograms(data: Data, bars: Bar[]): Float64Array {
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
    byProgram[at] =
      bars.push({ name, step: null, lane: firstLane + lane, start, end, hasFailed: false }) - 1;
  }
  return byProgram;
}

function countersOf({ busy, memory, cores }: Data): Counter[] {
  const most = memory.bytes.reduce((found, each) => Math.max(found, each), 1);
  const counters: Counter[] = [
    {
      title: `Busy cores, of ${cores}`,
      times: busy.time,
      values: busy.cores,
      most: cores,
      text: (value) => `${value.toFixed(1)} busy cores`,
    },
    {
      title: `Memory, up to ${bytes(most)}`,
      times: memory.time,
      values: memory.bytes,
      most,
      text: bytes,
    },
  ];
  return counters.filter(({ times }) => times.length > 0);
}

export function timelineOf(data: Data, filter: Filter): Timeline {
  const { phases, programs, strings } = data;
  const bars = data.steps.map((step, at) => barOf(step, at, step.failed));
  const byProgram = barsOfPrograms(data, bars);
  const { name, category, start, end, parent, program } = phases;
  // Phases that all have one category are told apart by their names instead.
  const isByName = category.length > 0 && category.every((each) => each === category[0]);
  const named = isByName ? name : category;
  const isUsed = new Uint8Array(strings.length);
  for (let at = 0; at < named.length; at++) isUsed[named[at]] = 1;
  // A program such as the assembler has a category, though it has no phases.
  const ownKey = programs.category.map((each) =>
    isByName || strings[each] === "other" ? -1 : each,
  );
  for (const each of ownKey) if (each >= 0) isUsed[each] = 1;
  const rank = (key: string): number => (data.categories.indexOf(key) + 100) % 100;
  const used = strings.filter((_, at) => isUsed[at]).sort((a, b) => rank(a) - rank(b));
  const shown =
    used.length > MAX_LEGEND_KEYS
      ? [...new Set([...used.slice(0, MAX_LEGEND_KEYS - 1), "other"])]
      : used;
  const keys = ["no phase", ...shown];
  const keyOf = strings.map((text, at) =>
    isUsed[at] ? 1 + (shown.includes(text) ? shown.indexOf(text) : shown.indexOf("other")) : 0,
  );
  const isFaint = filter.phase !== null;
  const ofBar = paintOf(0, isFaint);
  const ofProgram = (at: number): number => paintOf(keyOf[ownKey[at]] ?? 0, isFaint);
  const ofPhase = (at: number): number => paintOf(keyOf[named[at]], !filter.isInPhase(at));
  const programsOf = groupPositions(byProgram, bars.length);
  const phasesOf = groupPositions(
    program.map((each) => byProgram[each]),
    bars.length,
  );
  const cover = (bar: number, add: Cover): void => {
    add(bars[bar].start, bars[bar].end, ofBar, null);
    for (const at of programsOf(bar))
      if (ownKey[at] >= 0) add(programs.start[at], programs.end[at], ofProgram(at), ofBar);
    for (const at of phasesOf(bar))
      add(
        start[at],
        end[at],
        ofPhase(at),
        parent[at] < 0 ? ofProgram(program[at]) : ofPhase(parent[at]),
      );
  };
  const phasesAt = (bar: number, time: number): number[] =>
    [...phasesOf(bar).filter((at) => start[at] <= time && time <= end[at])].sort(
      (a, b) => start[a] - start[b] || end[b] - end[a],
    );
  return {
    wall: Math.max(data.wall, 1),
    bars,
    chain: chainSteps(data),
    keys,
    cover,
    phasesAt,
    counters: countersOf(data),
  };
}

// A timeline of steps alone. Each has the colour of the category that took most of its CPU time.
export function plainTimeline(steps: StepBar[], categories: string[], wall: number): Timeline {
  const bars = steps.map((step, at) => barOf(step, at, false));
  const cover = (bar: number, add: Cover): void => {
    const cpu = steps[bar].categories;
    const most = Math.max(...cpu);
    add(bars[bar].start, bars[bar].end, paintOf(most > 0 ? 1 + cpu.indexOf(most) : 0, false), null);
  };
  return {
    wall,
    bars,
    chain: [],
    keys: ["no phase", ...categories],
    cover,
    phasesAt: () => [],
    counters: [],
  };
}
