// The sums that depend on the user's filter, and so are made in the browser. Each repeats the C++
// function that its comment names, and tests/page/build.js holds the two to the same answers. What
// lies partly in a chosen time range counts in proportion. NaN means not measured.
import type { Data } from "./data";
import type { Filter } from "./filter";

export const NO_PHASE = "[no phase]";

// As cpu_by_category(). The result is in the order of Data.categories.
export function cpuByCategory(data: Data, filter: Filter): number[] {
  const { phases, programs, strings, categories } = data;
  const count = categories.length;
  const indexes = strings.map((name) => (categories.indexOf(name) + count) % count);
  const [codegen, optimize] = [categories.indexOf("codegen"), categories.indexOf("optimize")];
  const inPhases = new Float64Array(programs.cpu.length);
  const { program, category, selfCpu } = phases;
  for (let at = 0; at < program.length; at++) inPhases[program[at]] += selfCpu[at];
  const isWhole = data.hasWholePrograms && filter.phase === null;
  const totals = categories.map(() => 0);
  for (const at of filter.phases()) {
    const [owner, index] = [program[at], indexes[category[at]]];
    // Estimated phases may add up to more than their program used.
    const scale =
      isWhole && inPhases[owner] > programs.cpu[owner] ? programs.cpu[owner] / inPhases[owner] : 1;
    const cpu =
      selfCpu[at] * scale * (filter.range ? filter.share(phases.start[at], phases.end[at]) : 1);
    const moved = index === codegen ? (cpu * (programs.optimizingPpm[owner] || 0)) / 1e6 : 0;
    totals[index] += cpu - moved;
    totals[optimize] += moved;
  }
  programs.cpu.forEach((cpu, at) => {
    if (!isWhole || !filter.hasProgram(at) || !(cpu > inPhases[at])) return;
    totals[indexes[programs.category[at]]] +=
      (cpu - inPhases[at]) * filter.share(programs.start[at], programs.end[at]);
  });
  return totals;
}

export interface PhaseTotal {
  name: string;
  tool: string;
  category: string;
  isEstimate: boolean;
  count: number;
  wall: number;
  cpu: number;
  selfCpu: number;
  peakRss: number;
}

// As PhaseTally, except that only CPU time is given for the time in no phase.
export function phaseTotals(data: Data, filter: Filter): PhaseTotal[] {
  const { phases, programs, strings, groups, contexts } = data;
  const totals: PhaseTotal[] = [];
  // Returns a function that finds a row. A new one has `first` for what not all rows measure.
  const rows = (first: number): ((tool: number, name: number, category: number) => PhaseTotal) => {
    const known = new Map<number, PhaseTotal>();
    return (tool, name, category) => {
      const key = tool * (strings.length + 1) + name;
      let total = known.get(key);
      if (!total) {
        total = {
          ...{ name: strings[name] ?? NO_PHASE, tool: strings[tool], category: strings[category] },
          ...{
            isEstimate: false,
            cpu: 0,
            count: first,
            wall: first,
            selfCpu: first,
            peakRss: first,
          },
        };
        known.set(key, total);
        totals.push(total);
      }
      return total;
    };
  };
  const [probed, sampled, outside] = [rows(0), rows(NaN), rows(NaN)];
  const { program, start, end, selfCpu } = phases;
  for (const at of filter.phases()) {
    const total = probed(programs.tool[program[at]], phases.name[at], phases.category[at]);
    const share = filter.share(start[at], end[at]);
    total.count++;
    total.isEstimate ||= phases.isEstimate[at] === 1;
    total.wall += share * (end[at] - start[at]);
    total.cpu += share * phases.cpu[at];
    total.selfCpu += share * selfCpu[at];
    total.peakRss = Math.max(total.peakRss, phases.peakRss[at]);
  }
  for (const { program: at, phase } of data.missed) {
    if (!filter.hasProgram(at) || !filter.share(programs.start[at], programs.end[at])) continue;
    const total = totals.find(
      ({ name, tool }) => name === phase && tool === strings[programs.tool[at]],
    );
    if (total) total.count = total.wall = total.cpu = total.selfCpu = total.peakRss = NaN;
  }
  filter.samplesByGroup().forEach((count, at) => {
    const { names, sampledCategories } = contexts[groups.context[at]];
    for (let each = 0; count > 0 && each < names.length; each++) {
      if (sampledCategories[each] < 0) continue;
      const total = sampled(
        programs.tool[groups.program[at]],
        names[each],
        sampledCategories[each],
      );
      total.isEstimate = true;
      total.cpu += count * data.period;
    }
  });
  if (!data.hasWholePrograms || filter.phase !== null) return totals;
  const rest = programs.cpu.slice();
  for (let at = 0; at < program.length; at++) rest[program[at]] -= selfCpu[at];
  rest.forEach((cpu, at) => {
    const share = filter.share(programs.start[at], programs.end[at]);
    if (cpu <= 0 || !share || !filter.hasProgram(at)) return;
    const total = outside(programs.tool[at], strings.length, programs.category[at]);
    total.selfCpu = total.cpu += share * cpu;
  });
  return totals;
}

// As FunctionTally. The results are in the order of Data.functions.
export function functionTotals(
  data: Data,
  own: Float64Array,
): { self: Float64Array; total: Float64Array } {
  const { parent, label } = data.stacks.nodes;
  const functionOf = data.stacks.labels.function;
  const self = new Float64Array(data.functions.length);
  const total = new Float64Array(self.length);
  const below = own.slice();
  const firstChild = new Int32Array(own.length + 1).fill(-1);
  const sibling = new Int32Array(own.length);
  for (let node = own.length - 1; node >= 0; node--) {
    if (below[node] === 0) continue;
    if (parent[node] >= 0) below[parent[node]] += below[node];
    sibling[node] = firstChild[parent[node] + 1];
    firstChild[parent[node] + 1] = node;
  }
  // The walk counts how often each function is on the path, so that recursion counts only once.
  const depths = new Int32Array(self.length);
  for (let node = firstChild[0]; node >= 0;) {
    const entered = functionOf[label[node]];
    if (entered >= 0) {
      self[entered] += own[node];
      if (depths[entered]++ === 0) total[entered] += below[node];
    }
    let next = firstChild[node + 1];
    for (; next < 0 && node >= 0; node = parent[node]) {
      if (functionOf[label[node]] >= 0) depths[functionOf[label[node]]]--;
      next = sibling[node];
    }
    node = next;
  }
  return { self, total };
}
