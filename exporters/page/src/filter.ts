// Narrows a recording to the step, phase and time range that the user has chosen.
import { positionsWhere } from "./columns";
import type { Data } from "./data";
import { BadChoice, chosen, chosenIndex, chosenSpan, type Span } from "./state";

export class Filter {
  readonly step: number | null;
  readonly phase = chosen("phase");
  readonly range: Span | null = chosenSpan("range");

  constructor(private readonly data: Data) {
    this.step = chosenIndex("step", data.steps.length);
    if (this.phase === null) return;
    const names = [...new Set(data.phases.name)].map((name) => data.strings[name]);
    if (!names.includes(this.phase)) {
      throw new BadChoice("phase", this.phase, `from ${names.join(", ") || "none"}`);
    }
  }

  get isEmpty(): boolean {
    return this.step === null && this.phase === null && this.range === null;
  }

  // The fraction of the time from `start` to `end` that lies in the chosen range.
  share(start: number, end: number): number {
    if (!this.range) return 1;
    const [from, to] = this.range;
    if (start === end) return Number(from <= start && start <= to);
    return Math.max(Math.min(end, to) - Math.max(start, from), 0) / (end - start);
  }

  hasProgram(program: number): boolean {
    return this.step === null || this.data.programs.step[program] === this.step;
  }

  // Whether `phase` is the chosen phase or is nested in it.
  isInPhase(phase: number): boolean {
    const { phases, strings } = this.data;
    if (this.phase === null) return true;
    // The loop is bounded in case a damaged recording has a cycle of parents.
    for (let left = phases.name.length; phase >= 0 && left > 0; left--) {
      if (strings[phases.name[phase]] === this.phase) return true;
      phase = phases.parent[phase];
    }
    return false;
  }

  phases(): number[] {
    const { program, start, end } = this.data.phases;
    return positionsWhere(
      program.length,
      this.isEmpty
        ? () => true
        : (at) =>
            this.hasProgram(program[at]) && this.isInPhase(at) && this.share(start[at], end[at]),
    );
  }

  steps(): number[] {
    const { steps, programs, phases } = this.data;
    const withPhase =
      this.phase === null
        ? null
        : new Set(this.phases().map((at) => programs.step[phases.program[at]]));
    return [...steps.keys()].filter(
      (at) =>
        (this.step ?? at) === at &&
        (withPhase?.has(at) ?? true) &&
        this.share(steps[at].start, steps[at].start + steps[at].wall),
    );
  }

  // For each node of the trie, counts the chosen samples whose stack ends there.
  samplesByNode(): Float64Array {
    const { groups, samples, nodes } = this.data;
    const [from, to] = this.range ?? [-Infinity, Infinity];
    const counts = new Float64Array(groups.node.length);
    const { time, group: groupOf } = samples;
    for (let at = 0; at < time.length; at++)
      if (from <= time[at] && time[at] <= to) counts[groupOf[at]]++;
    const byNode = new Float64Array(nodes.parent.length);
    const { node } = groups;
    const isWanted = (at: number): boolean =>
      this.hasProgram(groups.program[at]) &&
      (this.phase === null ||
        this.isInPhase(groups.span[at]) ||
        this.isInPhase(groups.sequence[at]));
    for (let at = 0; at < counts.length; at++)
      if (this.isEmpty || isWanted(at)) byNode[node[at]] += counts[at];
    return byNode;
  }
}
