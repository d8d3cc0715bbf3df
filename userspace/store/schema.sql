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
  owner TEXT NOT NULL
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
  line INTEGER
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
  rss_bytes INTEGER NOT NULL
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
