// The data that exporters/page/page_data.cpp writes. Times are nanoseconds from the start of the
// recording. Long lists are stored as columns, in which NaN means not measured. A reference to
// another list is an index into it, or -1 for none.
import { attachColumns } from "./columns";

export interface Step {
  name: string;
  source: string | null;
  tool: string;
  kind: string;
  command: string | null;
  lane: number;
  start: number;
  wall: number;
  cpu: number | null;
  runqueue: number | null;
  peakRss: number | null;
  status: number | null;
  cache: string | null;
  oomKilled: boolean;
  onChain: boolean;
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

export interface Data {
  title: string;
  wall: number;
  period: number;
  cores: number;
  overview: { section: string; heading: string; text: string }[];
  steps: Step[];
  // Here and in `phases`, the columns `tool`, `category` and `name` are indexes into `strings`.
  programs: Columns<"tool" | "category" | "step" | "pid" | "start" | "end" | "cpuOutsidePhases">;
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
  >;
  // The kinds are those of Label::Kind.
  labels: { text: string[]; kind: number[] };
  // All stacks as a trie. A parent comes before its children.
  nodes: Columns<"parent" | "label">;
  groups: Columns<"node" | "program" | "span" | "sequence">;
  samples: Columns<"group" | "time">;
  memory: Columns<"time" | "bytes">;
  busy: Columns<"cores" | "time">;
  windows: number[];
  busyCurve: Point[];
  pauses: { name: string; isDefault: boolean; help: string }[];
  calls: Call[];
  annotations: Annotation[];
  strings: string[];
  service: { since: string; until: string } | null;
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
  const { programs, phases, nodes, groups, samples, memory, busy } = data;
  for (const table of [programs, phases, nodes, groups, samples, memory, busy])
    attachColumns(table, whole.subarray(end + 1));
  return data;
}
