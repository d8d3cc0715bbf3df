// Narrows a recording to what the user has chosen. But for the time range, it chooses what
// Selection in userspace/analysis/recording/selection.cpp does for the flags of the same names.
import { positionsWhere } from "./columns";
import type { Data } from "./data";
import { BadChoice, type Changes, chosen, chosenIndex, chosenSpan, type Span } from "./state";

function chosenName(key: keyof Changes, list: () => Iterable<string>): string | null {
  const name = chosen(key);
  if (name === null) return null;
  const names = [...new Set(list())];
  if (!names.includes(name)) throw new BadChoice(key, name, `from ${names.join(", ") || "none"}`);
  return name;
}

export class Filter {
  readonly step: number | null;
  readonly stage: string | null;
  readonly tool: string | null;
  readonly phase: string | null;
  readonly range: Span | null = chosenSpan("range");
  private inPhase?: Uint8Array;
  private counts?: Float64Array;

  constructor(private readonly data: Data) {
    const { steps, strings, programs, phases, contexts } = data;
    const texts = (indexes: Iterable<number>): string[] =>
      [...new Set(indexes)].map((at) => strings[at]);
    this.step = chosenIndex("step", steps.length);
    this.stage = chosenName("stage", () => steps.flatMap((step) => step.stage ?? []));
    this.tool = chosenName("tool", () => [
      ...texts(programs.tool),
      ...steps.map((step) => step.tool),
    ]);
    this.phase = chosenName("phase", () => [
      ...texts(phases.name),
      ...texts(contexts.flatMap((context) => context.names)),
    ]);
  }

  get isEmpty(): boolean {
    return (this.step ?? this.stage ?? this.tool ?? this.phase ?? this.range) === null;
  }

  // The fraction of the time from `start` to `end` that lies in the chosen range.
  share(start: number, end: number): number {
    if (!this.range) return 1;
    const [from, to] = this.range;
    if (start === end) return Number(from <= start && start <= to);
    return Math.max(Math.min(end, to) - Math.max(start, from), 0) / (end - start);
  }

  hasProgram(program: number): boolean {
    const { programs, strings } = this.data;
    return (
      this.admits(programs.step[program]) &&
      (this.tool === null || strings[programs.tool[program]] === this.tool)
    );
  }

  // Whether `phase` is the chosen phase or is nested in it.
  isInPhase(phase: number): boolean {
    if (this.phase === null) return true;
    if (!this.inPhase) {
      const { name, parent } = this.data.phases;
      const wanted = this.data.strings.indexOf(this.phase);
      this.inPhase = new Uint8Array(name.length);
      for (let at = 0; at < name.length; at++)
        this.inPhase[at] = Number(name[at] === wanted || this.inPhase[parent[at]] === 1);
    }
    return this.inPhase[phase] === 1;
  }

  phases(): number[] {
    const { phases } = this.data;
    const { program } = phases;
    return positionsWhere(
      program.length,
      (at) =>
        this.hasProgram(program[at]) &&
        this.isInPhase(at) &&
        (!this.range || this.share(phases.start[at], phases.end[at])),
    );
  }

  steps(): number[] {
    const { steps, programs, phases, groups } = this.data;
    const withProgram = new Set<number>();
    if (this.phase !== null) {
      for (const at of this.phases()) withProgram.add(programs.step[phases.program[at]]);
      this.samplesByGroup().forEach(
        (count, at) => count > 0 && withProgram.add(programs.step[groups.program[at]]),
      );
    } else if (this.tool !== null) {
      programs.step.forEach((step, at) => this.hasProgram(at) && withProgram.add(step));
    }
    return positionsWhere(steps.length, (at) => {
      const { tool, start, wall } = steps[at];
      const passes = withProgram.has(at) || (this.phase === null && (this.tool ?? tool) === tool);
      return passes && this.admits(at) && this.share(start, start + wall);
    });
  }

  samplesByGroup(): Float64Array {
    if (this.counts) return this.counts;
    const { groups, contexts, strings } = this.data;
    if (this.isEmpty) return groups.count;
    const isWanted = contexts.map(
      ({ names }) => this.phase === null || names.some((name) => strings[name] === this.phase),
    );
    const { program, context } = groups;
    this.counts = this.samplesInRange().map((count, at) =>
      isWanted[context[at]] && this.hasProgram(program[at]) ? count : 0,
    );
    return this.counts;
  }

  // For each node of a trie, counts the chosen samples whose path ends there.
  samplesByNode(trie: "stacks" | "causeStacks"): Float64Array {
    const { groups } = this.data;
    const leaves = trie === "stacks" ? groups.node : groups.cause;
    const counts = this.samplesByGroup();
    const byNode = new Float64Array(this.data[trie].nodes.parent.length);
    for (let at = 0; at < counts.length; at++)
      if (leaves[at] >= 0) byNode[leaves[at]] += counts[at];
    return byNode;
  }

  private admits(step: number): boolean {
    return (
      (this.step ?? step) === step &&
      (this.stage === null || this.data.steps[step]?.stage === this.stage)
    );
  }

  private samplesInRange(): Float64Array {
    const { groups, samples } = this.data;
    if (!this.range) return groups.count;
    const [from, to] = this.range;
    const counts = new Float64Array(groups.count.length);
    const { time, group } = samples;
    for (let at = 0; at < time.length; at++)
      if (from <= time[at] && time[at] <= to) counts[group[at]]++;
    return counts;
  }
}
