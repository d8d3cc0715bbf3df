// The rows that the page shares with `report --format json` and `diff --format json`. Their keys and
// units are those of docs/reports.md, docs/causes.md, docs/builds.md and docs/history.md.

export interface Advice {
  kind: string;
  subject: string;
  action: string;
  saves_cpu_seconds: number;
  saves_wall_seconds: number | null;
  conditional: boolean;
  why: string;
  how: string;
  samples: number | null;
}

export interface ChainLink {
  id: number;
  chain_seconds: number;
  chain_percent: number;
  delay_seconds: number;
  delayed_by: string | null;
  link: string | null;
  file: string | null;
}

export interface Cause {
  cpu_seconds: number;
  cpu_percent: number;
  steps: number;
}

export interface Header extends Cause {
  header: string;
  self_cpu_seconds: number;
  instantiation_cpu_seconds: number;
  rebuild_cpu_seconds: number;
  readers_exact: boolean;
  includes: { file: string; line: number | null; samples: number; steps: number }[];
  include_chain: string[];
}

export interface Template extends Cause {
  template: string;
  header: string | null;
  line: number | null;
  self_cpu_seconds: number;
}

export interface Compiled extends Cause {
  function: string;
  source: string | null;
  line: number | null;
  costliest_pass: string | null;
}

export interface Pass extends Cause {
  tool: string;
  pass: string;
  category: string | null;
}

export interface Causes {
  mostRows: number;
  headers: Header[];
  templates: Template[];
  compiled: Compiled[];
  passes: Pass[];
}

export type Trend = "under_floor" | "within_noise" | "grew" | "shrank";

export interface Change {
  name: string;
  tool?: string;
  unit: "bytes" | "seconds";
  base: number;
  new: number;
  change_percent: number | null;
  trend: Trend;
}

export interface CpuChange {
  name: string;
  base_cpu_seconds: number;
  new_cpu_seconds: number;
}

export interface StepChange extends CpuChange {
  cpu_change_percent: number | null;
  cpu_trend: Trend;
  category: string;
  base_peak_rss_bytes: number;
  new_peak_rss_bytes: number;
}

export interface CauseChange extends CpuChange {
  kind: string;
  explanation: string;
}

export interface Diff {
  totals: Change[];
  toolchains: { tool: string; base: string | null; new: string | null }[];
  causes: CauseChange[];
  categories: Change[];
  phases: Change[];
  changed_steps: StepChange[];
  added_steps: CpuChange[];
  removed_steps: CpuChange[];
  cached_steps: CpuChange[];
  functions: CpuChange[];
  notes: string[];
}

export interface Build {
  id: string;
  start_time: string;
  wall_seconds: number;
  cpu_seconds: number;
  peak_concurrent_rss_bytes: number | null;
  steps: number;
  exit_status: number | null;
  cut: boolean;
  bound: string | null;
  driver: string | null;
  user: string;
  directory: string | null;
  owner: string | null;
}

export interface TrendRow {
  group: string;
  start_time: string;
  builds: number;
  failed_builds: number;
  wall_seconds: number | null;
  cpu_seconds: number | null;
  peak_concurrent_rss_bytes: number | null;
  cache_hit_percent: number | null;
  change: { build: string } | null;
}
