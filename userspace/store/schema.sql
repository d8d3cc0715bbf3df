-- A phaseprof recording. docs/recording.md explains it.
-- Times are nanoseconds from the start of the recording. NULL means not measured.

CREATE TABLE facts (key TEXT NOT NULL, value TEXT NOT NULL);
CREATE TABLE counters (name TEXT NOT NULL, value INTEGER NOT NULL);
CREATE TABLE warnings (text TEXT NOT NULL);

CREATE TABLE processes (
  id INTEGER PRIMARY KEY,
  parent_id INTEGER REFERENCES processes,
  pid INTEGER NOT NULL,
  wait_status INTEGER,
  oom_killed INTEGER NOT NULL
);

CREATE TABLE execs (
  id INTEGER PRIMARY KEY,
  process_id INTEGER NOT NULL REFERENCES processes,
  tool TEXT NOT NULL,
  version TEXT NOT NULL,
  path TEXT NOT NULL,
  category TEXT NOT NULL,
  inherited INTEGER NOT NULL,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  cpu_ns INTEGER,
  runqueue_ns INTEGER,
  page_faults INTEGER,
  read_bytes INTEGER,
  written_bytes INTEGER,
  alloc_bytes INTEGER,
  allocs INTEGER,
  peak_rss_bytes INTEGER,
  owner TEXT NOT NULL,
  optimizing_ppm INTEGER,
  build_id INTEGER REFERENCES build_parts
);

CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL, build_id TEXT NOT NULL);
CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE frames (
  id INTEGER PRIMARY KEY,
  file_id INTEGER NOT NULL REFERENCES files,
  address INTEGER NOT NULL
);

CREATE TABLE symbols (
  frame_id INTEGER NOT NULL REFERENCES frames,
  depth INTEGER NOT NULL,
  function_id INTEGER NOT NULL REFERENCES names,
  source_id INTEGER REFERENCES names,
  line INTEGER,
  variant_id INTEGER REFERENCES names
);

CREATE TABLE stacks (id INTEGER PRIMARY KEY, outcome TEXT NOT NULL, frames BLOB NOT NULL);

CREATE TABLE samples (
  time_ns INTEGER NOT NULL,
  exec_id INTEGER NOT NULL REFERENCES execs,
  tid INTEGER NOT NULL,
  cpu INTEGER NOT NULL,
  stack_id INTEGER NOT NULL REFERENCES stacks,
  span_id INTEGER REFERENCES phases,
  sequence_id INTEGER REFERENCES phases,
  rss_bytes INTEGER NOT NULL,
  subject_id INTEGER REFERENCES subjects
);

CREATE TABLE phases (
  id INTEGER PRIMARY KEY,
  exec_id INTEGER NOT NULL REFERENCES execs,
  parent_id INTEGER REFERENCES phases,
  tid INTEGER,
  name TEXT NOT NULL,
  category TEXT NOT NULL,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  ending TEXT NOT NULL,
  estimated INTEGER NOT NULL,
  self_cpu_ns INTEGER NOT NULL,
  start_rss_bytes INTEGER NOT NULL,
  end_rss_bytes INTEGER NOT NULL,
  live_bytes INTEGER,
  cpu_ns INTEGER,
  runqueue_ns INTEGER,
  page_faults INTEGER,
  read_bytes INTEGER,
  written_bytes INTEGER,
  alloc_bytes INTEGER,
  allocs INTEGER,
  peak_rss_bytes INTEGER
);

CREATE TABLE missed (exec_id INTEGER NOT NULL REFERENCES execs, phase TEXT, reason TEXT NOT NULL);

CREATE TABLE sampled_phases (
  tool TEXT NOT NULL,
  function TEXT NOT NULL,
  name TEXT NOT NULL,
  category TEXT NOT NULL
);

CREATE TABLE steps (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  source TEXT NOT NULL,
  tool TEXT NOT NULL,
  kind TEXT NOT NULL,
  driver TEXT NOT NULL,
  end_ns INTEGER NOT NULL,
  wall_ns INTEGER NOT NULL,
  cpu_ns INTEGER,
  runqueue_ns INTEGER,
  blocked_ns INTEGER,
  peak_rss_bytes INTEGER NOT NULL,
  wait_status INTEGER,
  oom_killed INTEGER NOT NULL,
  cache TEXT,
  processes BLOB NOT NULL,
  inputs BLOB NOT NULL,
  owner TEXT NOT NULL,
  preprocess_ns INTEGER NOT NULL,
  frontend_ns INTEGER NOT NULL,
  optimize_ns INTEGER NOT NULL,
  codegen_ns INTEGER NOT NULL,
  assemble_ns INTEGER NOT NULL,
  link_ns INTEGER NOT NULL,
  lto_ns INTEGER NOT NULL,
  gc_ns INTEGER NOT NULL,
  other_ns INTEGER NOT NULL,
  stage TEXT,
  driver_id INTEGER REFERENCES drivers,
  wait_network_ns INTEGER,
  wait_lock_ns INTEGER,
  wait_pipe_ns INTEGER,
  wait_sleep_ns INTEGER,
  wait_disk_ns INTEGER,
  wait_other_ns INTEGER,
  files_read INTEGER,
  missed_reads TEXT,
  build_id INTEGER REFERENCES build_parts,
  early_ns INTEGER,
  macros_hash INTEGER
);

CREATE TABLE commands (step_id INTEGER NOT NULL REFERENCES steps, text TEXT NOT NULL);
CREATE TABLE memory (time_ns INTEGER NOT NULL, rss_bytes INTEGER NOT NULL);
CREATE TABLE busy (until_ns INTEGER NOT NULL, lengths BLOB NOT NULL);
CREATE TABLE scopes (phase_id INTEGER NOT NULL REFERENCES phases);

CREATE TABLE calls (
  id INTEGER PRIMARY KEY,
  parent_id INTEGER REFERENCES calls,
  tool TEXT NOT NULL,
  pid INTEGER NOT NULL,
  function TEXT NOT NULL,
  count INTEGER NOT NULL,
  throttled INTEGER NOT NULL,
  truncated INTEGER NOT NULL,
  wall_sum INTEGER,
  wall_min INTEGER NOT NULL,
  wall_max INTEGER NOT NULL,
  wall_squares REAL NOT NULL,
  cpu_sum INTEGER,
  cpu_min INTEGER NOT NULL,
  cpu_max INTEGER NOT NULL,
  cpu_squares REAL NOT NULL,
  peak_rss_sum INTEGER,
  peak_rss_min INTEGER NOT NULL,
  peak_rss_max INTEGER NOT NULL,
  peak_rss_squares REAL NOT NULL
);

CREATE TABLE code (
  file_id INTEGER NOT NULL REFERENCES files,
  address INTEGER NOT NULL,
  signature TEXT NOT NULL,
  bytes BLOB NOT NULL
);

CREATE TABLE lines (
  file_id INTEGER NOT NULL REFERENCES files,
  address INTEGER NOT NULL,
  source_id INTEGER REFERENCES names,
  line INTEGER
);

CREATE TABLE subjects (
  id INTEGER PRIMARY KEY,
  parent_id INTEGER REFERENCES subjects,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  category TEXT,
  file TEXT,
  line INTEGER,
  arguments TEXT
);

CREATE TABLE paths (id INTEGER PRIMARY KEY, path TEXT NOT NULL);

CREATE TABLE edges (
  step_id INTEGER NOT NULL REFERENCES steps,
  needs_id INTEGER NOT NULL REFERENCES steps,
  ready_ns INTEGER NOT NULL,
  path_id INTEGER REFERENCES paths,
  early_ns INTEGER
);

CREATE TABLE step_files (
  step_id INTEGER NOT NULL REFERENCES steps,
  reads BLOB NOT NULL,
  writes BLOB NOT NULL
);

CREATE TABLE drivers (
  id INTEGER PRIMARY KEY,
  parent_id INTEGER REFERENCES drivers,
  process_id INTEGER NOT NULL REFERENCES processes,
  tool TEXT NOT NULL,
  directory TEXT NOT NULL,
  end_ns INTEGER NOT NULL,
  wall_ns INTEGER NOT NULL,
  wait_status INTEGER,
  stage TEXT,
  slots INTEGER,
  slots_source TEXT NOT NULL,
  jobserver TEXT NOT NULL,
  cpu_ns INTEGER,
  chores INTEGER NOT NULL,
  chores_wall_ns INTEGER NOT NULL,
  chores_cpu_ns INTEGER,
  shell_calls INTEGER NOT NULL,
  shell_calls_wall_ns INTEGER NOT NULL,
  wait_network_ns INTEGER,
  wait_lock_ns INTEGER,
  wait_pipe_ns INTEGER,
  wait_sleep_ns INTEGER,
  wait_disk_ns INTEGER,
  wait_other_ns INTEGER,
  build_id INTEGER REFERENCES build_parts,
  follows BLOB
);

CREATE TABLE daemons (
  pid INTEGER NOT NULL,
  name TEXT NOT NULL,
  client TEXT NOT NULL,
  cpu_ns INTEGER,
  included INTEGER NOT NULL
);

CREATE TABLE off_cpu (
  time_ns INTEGER NOT NULL,
  exec_id INTEGER NOT NULL REFERENCES execs,
  tid INTEGER NOT NULL,
  stack_id INTEGER NOT NULL REFERENCES stacks,
  span_id INTEGER REFERENCES phases,
  sequence_id INTEGER REFERENCES phases,
  reason TEXT NOT NULL,
  length_ns INTEGER NOT NULL
);

CREATE TABLE build_parts (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL,
  driver TEXT NOT NULL,
  directory TEXT NOT NULL,
  uid INTEGER NOT NULL,
  owner TEXT NOT NULL,
  end_ns INTEGER NOT NULL,
  wall_ns INTEGER NOT NULL,
  early_ns INTEGER,
  was_running INTEGER NOT NULL,
  state TEXT NOT NULL,
  wait_status INTEGER,
  usable_cpus INTEGER,
  usable_memory_bytes INTEGER,
  rss_outside_steps_bytes INTEGER NOT NULL
);

CREATE TABLE build_memory (
  build_id INTEGER NOT NULL REFERENCES build_parts,
  time_ns INTEGER NOT NULL,
  rss_bytes INTEGER NOT NULL
);

CREATE TABLE neighbours (name TEXT NOT NULL, cpu_ns INTEGER NOT NULL, peak_rss_bytes INTEGER NOT NULL);

CREATE TABLE causes (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  cpu_ns INTEGER NOT NULL,
  samples INTEGER NOT NULL,
  steps INTEGER NOT NULL
);
