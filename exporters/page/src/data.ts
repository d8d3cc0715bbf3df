// The data that exporters/page/page_data.cpp writes. Times are nanoseconds from the start of the
// recording, unless their names give another unit. Long lists are stored as columns, in which NaN
// means not measured. A reference to another list is an index into it, or -1 for none.
import { attachColumns } from "./columns";
import type { Advice, Build, Causes, ChainLink, Diff, TrendRow } from "./reports";

export interface StepBar {
  name: string;
  lane: number;
  start: number;
  wall: number;
  // Its CPU time in each of Data.categories.
  categories: number[];
}

export interface Step extends StepBar {
  id: number;
  source: string | null;
  tool: string;
  kind: string;
  stage: string | null;
  command: string | null;
  cpu: number | null;
  runqueue: number | null;
  ioWait: number | null;
  // For each of Data.waitReasons.
  waits: (number | null)[];
  peakRss: number | null;
  status: number | null;
  cache: string | null;
  oomKilled: boolean;
  failed: boolean;
  needs: number[];
  slackSeconds: number | null;
}

export interface Call {
  label: string;
  depth: number;
  count: number;
  sum: number;
  mean: number;
  min: number | null;
  max: number | null;
  stddev: number | null;
  selfPercent: number;
  throttled: boolean;
}

export interface Instruction {
  address: number;
  text: string;
  samples: number;
  file: string | null;
  line: number | null;
}

export interface Annotation {
  function: string;
  binary: string;
  samples: number;
  instructions: Instruction[];
}

export interface WorstWindow {
  start: number;
  utilization: number;
}

export interface Point {
  window: number;
  minimum: number;
  quantiles: number[];
  // For a curve of pauses, these are computed only when the user selects the point.
  worst?: WorstWindow[];
}

type Columns<Name extends string> = Record<Name, Float64Array>;

// The values of Label::Kind.
export enum Kind {
  Tool,
  Phase,
  Reason,
  Function,
  Inlined,
  Kernel,
  File,
  Template,
  Pass,
}

export interface Trie {
  labels: { text: string[]; kind: Kind[]; function: number[] };
  // A parent comes before its children.
  nodes: Columns<"parent" | "label">;
}

export interface SampledFunction {
  name: string;
  // What tells it from other functions of that name in its binary.
  variant: string;
  // An index into Data.strings.
  binary: number;
  // An index into Data.annotations.
  code: number | null;
}

export interface Summary {
  status: number | null;
  wall: number | null;
  cpu: number;
  peakRss: number | null;
  failedSteps: number;
  firstFailed: number[];
  causes: { kind: string; name: string; cpu_seconds: number; steps: number }[];
}

export interface Verdict {
  bound: string;
  slots: number | null;
  chainSeconds: number;
  isChainInferred: boolean;
  busyCores: number;
  shares: Record<string, number>;
}

export interface Replay {
  jobs: number;
  cores: number;
  dropsOrdering: boolean;
  wallSeconds: number;
  peakRss: number;
}

export interface Comparison extends Diff {
  headline: string;
  baseWall: number;
  baseSteps: StepBar[];
}

export interface Service {
  since: string;
  until: string;
  lastingSince: string;
  lastingUntil: string;
}

export interface History {
  search: string;
  // The label that groups the trend, and those that could.
  by: string;
  labels: string[];
  every: string;
  warnings: string[];
  // The newest first.
  builds: Build[];
  hasOlder: boolean;
  // For each of `builds`, its value of that label.
  groups: string[];
  trend: TrendRow[];
  // For each row of `trend`, a sentence about its change, or "".
  changes: string[];
}

export interface Data {
  isOfService: boolean;
  // The id, if this is one of the service's builds.
  build: string | null;
  // Set if the page lists the service's builds, in place of a recording.
  history?: History;
  title: string;
  // Why there is no recording to show.
  problem: string | null;
  // Since the Unix epoch.
  startMilliseconds: number | null;
  wall: number;
  period: number;
  cores: number;
  categories: string[];
  waitReasons: string[];
  overview: { section: string; heading: string; text: string }[];
  summary: Summary;
  verdict: Verdict | null;
  advice: Advice[];
  chain?: { rows: ChainLink[]; notes: string[] };
  replays?: { rows: Replay[]; notes: string[] };
  causes?: Causes;
  whyNoCauses?: string;
  comparison?: Comparison;
  steps: Step[];
  // Here and in `phases`, the columns `tool`, `category` and `name` are indexes into `strings`.
  programs: Columns<
    "tool" | "category" | "step" | "pid" | "start" | "end" | "cpu" | "optimizingPpm"
  >;
  // False if the page was made with --phase, and so lacks the time outside those phases.
  hasWholePrograms: boolean;
  // `thread` is -1 for a phase of the whole process.
  phases: Columns<
    | "name"
    | "category"
    | "program"
    | "parent"
    | "thread"
    | "start"
    | "end"
    | "cpu"
    | "selfCpu"
    | "peakRss"
    | "isEstimate"
  >;
  // The phases that could not be probed in a run of a program.
  missed: { program: number; phase: string }[];
  stacks: Trie;
  causeStacks: Trie;
  functions: SampledFunction[];
  // The lists of phases that samples are in, as indexes into `strings`. A probed phase has the
  // sampled category -1.
  contexts: { names: number[]; sampledCategories: number[] }[];
  // `node` is a node of `stacks`, and `cause` is one of `causeStacks`.
  groups: Columns<"node" | "cause" | "program" | "context" | "count">;
  samples: Columns<"group" | "time">;
  memory: Columns<"time" | "bytes">;
  busy: Columns<"cores" | "time">;
  windows: number[];
  busyCurve: Point[];
  pauses: { name: string; isDefault: boolean; help: string }[];
  calls: Call[];
  annotations: Annotation[];
  strings: string[];
  service?: Service;
}

export async function unpack(base64: string): Promise<Data> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const whole = new Uint8Array(await new Response(stream).arrayBuffer());
  // A line of JSON, and then the columns.
  const end = whole.indexOf(10);
  const data = JSON.parse(new TextDecoder().decode(whole.subarray(0, end))) as Data;
  const { programs, phases, stacks, causeStacks, groups, samples, memory, busy } = data;
  const tries = [stacks.nodes, causeStacks.nodes];
  for (const table of [programs, phases, ...tries, groups, samples, memory, busy])
    attachColumns(table, whole.subarray(end + 1));
  return data;
}
