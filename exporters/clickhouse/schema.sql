-- Tables for the JSON lines that the phaseprof service writes. docs/fleet.md explains them.
-- A log shipper may deliver a line twice, so each table keeps one row for each key.

CREATE DATABASE IF NOT EXISTS phaseprof;

CREATE TABLE IF NOT EXISTS phaseprof.builds (
  host String,
  build String,
  start_time DateTime,
  repository String,
  wall_seconds Float64,
  cpu_seconds Float64,
  peak_concurrent_rss_bytes Nullable(Int64),
  driver String,
  directory String,
  user String,
  owner_labels Array(String),
  owner_values Array(String),
  outcome String,
  exit_status Nullable(Int32),
  cut UInt8,
  steps Int64,
  failed_steps Int64,
  cache_hits Int64,
  cache_misses Int64,
  bound String,
  toolchains String
) ENGINE = ReplacingMergeTree() PARTITION BY toYYYYMM(start_time) ORDER BY (start_time, host, build);

CREATE TABLE IF NOT EXISTS phaseprof.steps (
  host String,
  build String,
  start_time DateTime,
  repository String,
  step UInt32,
  name String,
  source String,
  tool String,
  kind String,
  stage String,
  start_seconds Float64,
  wall_seconds Float64,
  cpu_seconds Nullable(Float64),
  peak_rss_bytes Int64,
  cache String,
  failed UInt8
) ENGINE = ReplacingMergeTree() PARTITION BY toYYYYMM(start_time)
  ORDER BY (start_time, host, build, step);

CREATE TABLE IF NOT EXISTS phaseprof.causes (
  host String,
  build String,
  start_time DateTime,
  repository String,
  kind String,
  name String,
  cpu_seconds Float64,
  samples Int64,
  steps Int64
) ENGINE = ReplacingMergeTree() PARTITION BY toYYYYMM(start_time)
  ORDER BY (start_time, host, build, kind, name);
