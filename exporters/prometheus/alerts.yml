# Alerts on builds, and on phaseprof itself. They are explained in grafana.md.
groups:
  - name: phaseprof-builds
    interval: 1m
    rules:
      # Hourly sums for each tool, so that looking back a week reads few series.
      - record: instance_tool:phaseprof_tool_cpu_seconds:increase1h
        expr: sum by (job, instance, tool) (increase(phaseprof_tool_cpu_seconds_total[1h]))
      - record: instance_tool:phaseprof_tool_runs:increase1h
        expr: sum by (job, instance, tool) (increase(phaseprof_tool_runs_total[1h]))
      - record: instance_tool:phaseprof_phases:increase1h
        expr: sum by (job, instance, tool) (increase(phaseprof_phase_duration_seconds_count[1h]))

      # increase() misses a kill that precedes a series' first scrape. The second half finds those,
      # provided that the service was being scraped when the series was still absent.
      - alert: PhaseprofOomKill
        expr: |
          increase(phaseprof_tool_oom_kills_total[10m]) > 0
          or (
            (phaseprof_tool_oom_kills_total > 0 unless phaseprof_tool_oom_kills_total offset 10m)
            and on (job, instance) phaseprof_build_info offset 10m
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.tool }} was killed for lack of memory on {{ $labels.instance }}"

      # Only tools with phases count, which leaves out shells, tests and daemons.
      - alert: PhaseprofCpuPerCompileUp
        expr: |
          (
            instance_tool:phaseprof_tool_cpu_seconds:increase1h{tool!="other"}
            / (instance_tool:phaseprof_tool_runs:increase1h >= 50)
          ) / (
            sum_over_time(instance_tool:phaseprof_tool_cpu_seconds:increase1h[7d] offset 1h)
            / sum_over_time(instance_tool:phaseprof_tool_runs:increase1h[7d] offset 1h)
          ) > 1.5
          and max_over_time(instance_tool:phaseprof_tool_runs:increase1h[7d] offset 1h) >= 50
          and instance_tool:phaseprof_phases:increase1h > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.tool }} on {{ $labels.instance }} takes over 1.5 times its usual CPU per run

      - alert: PhaseprofBuildsSlower
        expr: |
          (
            increase(phaseprof_build_duration_seconds_sum[3h])
            / (increase(phaseprof_build_duration_seconds_count[3h]) >= 10)
          ) / (
            increase(phaseprof_build_duration_seconds_sum[7d] offset 3h)
            / (increase(phaseprof_build_duration_seconds_count[7d] offset 3h) >= 10)
          ) > 1.5
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.driver }} builds on {{ $labels.instance }} take over 1.5 times their usual time

      - alert: PhaseprofPresetQuiet
        expr: |
          (
            instance_tool:phaseprof_tool_runs:increase1h{tool!="other"} >= 20
            unless instance_tool:phaseprof_phases:increase1h > 0
          )
          and max_over_time(instance_tool:phaseprof_phases:increase1h[7d]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.tool }} still runs on {{ $labels.instance }}, but its phases stopped"

      # A toolchain that always lacked a marker is not news, nor is the first sight of a tool.
      - alert: PhaseprofMarkerUnmatched
        expr: |
          (
            phaseprof_marker_unmatched_runs_total > 0
            unless last_over_time(phaseprof_marker_unmatched_runs_total[7d] offset 1h)
          )
          and on (job, instance, tool)
          max_over_time(instance_tool:phaseprof_tool_runs:increase1h[7d] offset 70m) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.tool }} on {{ $labels.instance }} no longer has
            the {{ $labels.preset }} preset's marker {{ $labels.marker }}

  - name: phaseprof-service
    interval: 1m
    rules:
      - alert: PhaseprofEventsLost
        expr: increase(phaseprof_events_lost_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "phaseprof on {{ $labels.instance }} lost events: {{ $labels.reason }}"

      - alert: PhaseprofSamplesLost
        expr: |
          sum by (job, instance) (rate(phaseprof_samples_total{outcome="lost"}[10m]))
          / sum by (job, instance) (rate(phaseprof_samples_total[10m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "phaseprof on {{ $labels.instance }} is losing over 1% of its samples"

      - alert: PhaseprofWindowsFailing
        expr: increase(phaseprof_windows_total{outcome="failed"}[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "phaseprof on {{ $labels.instance }} could not write to its state directory"

      - alert: PhaseprofDiskFull
        expr: increase(phaseprof_windows_evicted_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "phaseprof on {{ $labels.instance }} is deleting old windows, as its disk is full"

      # After two kills in a row the counter is 1 both before and after, so increase() sees nothing.
      # The second half finds the restart by another counter.
      - alert: PhaseprofWindowLost
        expr: |
          increase(phaseprof_windows_total{outcome="lost"}[30m]) > 0
          or (
            phaseprof_windows_total{outcome="lost"} > 0
            and on (job, instance) resets(phaseprof_overhead_cpu_seconds_total[30m]) > 0
          )
        labels:
          severity: warning
        annotations:
          summary: "phaseprof on {{ $labels.instance }} was killed or failed, and lost a window"

      - alert: PhaseprofRecordingFailed
        expr: increase(phaseprof_pipeline_restarts_total{reason="failure"}[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "phaseprof on {{ $labels.instance }} had to start recording afresh"

      # A restart of the followed unit removes its cgroup for a moment, which is no fault.
      - alert: PhaseprofTargetMissing
        expr: phaseprof_target_present == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "phaseprof on {{ $labels.instance }} records nothing, as its cgroup does not exist"

      - alert: PhaseprofDown
        expr: up{job="phaseprof"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "phaseprof on {{ $labels.instance }} cannot be scraped"
