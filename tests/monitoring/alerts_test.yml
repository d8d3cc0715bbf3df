# For `promtool test rules`. Each check lists every alert of its name that fires, so the series
# that it does not name are the cases that must stay silent.
rule_files:
  - ../../exporters/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: an OOM kill fires, also in a new series, and then clears
    interval: 1m
    input_series:
      - {series: 'phaseprof_build_info{instance="a"}', values: 1x40}
      - series: phaseprof_tool_oom_kills_total{instance="a", tool="cc1plus", unit="ci"}
        values: 0x19 1x20
      - {series: 'phaseprof_tool_oom_kills_total{instance="a", tool="lld"}', values: _x20 1x20}
      # Silent: a new series at zero, a restart, and an old kill on a host first scraped just now.
      - {series: 'phaseprof_tool_oom_kills_total{instance="a", tool="as"}', values: _x20 0x20}
      - {series: 'phaseprof_tool_oom_kills_total{instance="a", tool="cc1"}', values: 3x19 0x20}
      - {series: 'phaseprof_build_info{instance="b"}', values: _x20 1x20}
      - {series: 'phaseprof_tool_oom_kills_total{instance="b", tool="lld"}', values: _x20 1x20}
    alert_rule_test:
      - {alertname: PhaseprofOomKill, eval_time: 15m, exp_alerts: []}
      - alertname: PhaseprofOomKill
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tool: cc1plus, unit: ci}
            exp_annotations: {summary: cc1plus was killed for lack of memory on a}
          - exp_labels: {severity: warning, instance: a, tool: lld}
            exp_annotations: {summary: lld was killed for lack of memory on a}
      - {alertname: PhaseprofOomKill, eval_time: 35m, exp_alerts: []}

  - name: slower builds fire, and more builds or a few slow ones do not
    interval: 5m
    input_series:
      - {series: 'phaseprof_build_duration_seconds_count{instance="a", driver="make"}', values: 0+1x120}
      - series: phaseprof_build_duration_seconds_sum{instance="a", driver="make"}
        values: 0+60x72 4500+180x47
      - series: phaseprof_build_duration_seconds_count{instance="a", driver="ninja"}
        values: 0+1x72 75+3x47
      - series: phaseprof_build_duration_seconds_sum{instance="a", driver="ninja"}
        values: 0+60x72 4500+180x47
      - {series: 'phaseprof_build_duration_seconds_count{instance="a", driver="go"}', values: 0+1x60 60x19 61x39}
      - series: phaseprof_build_duration_seconds_sum{instance="a", driver="go"}
        values: 0+60x60 3600x19 9000x39
    alert_rule_test:
      - {alertname: PhaseprofBuildsSlower, eval_time: 6h, exp_alerts: []}
      - alertname: PhaseprofBuildsSlower
        eval_time: 9h
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, driver: make}
            exp_annotations: {summary: make builds on a take over 1.5 times their usual time}

  - name: dearer compiles fire, and more compiles do not
    interval: 5m
    input_series:
      - series: phaseprof_tool_cpu_seconds_total{instance="a", tool="cc1plus"}
        values: 0+10x48 510+30x23
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="cc1plus"}', values: 0+10x72}
      - series: phaseprof_phase_duration_seconds_count{instance="a", tool="cc1plus"}
        values: 0+10x72
      # Silent: three times the CPU for three times the runs.
      - series: phaseprof_tool_cpu_seconds_total{instance="a", tool="cc1"}
        values: 0+10x48 510+30x23
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="cc1"}', values: 0+10x48 510+30x23}
      - series: phaseprof_phase_duration_seconds_count{instance="a", tool="cc1"}
        values: 0+10x72
      # Silent: too few runs to judge.
      - series: phaseprof_tool_cpu_seconds_total{instance="a", tool="lld"}
        values: 0+10x48 510+30x23
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="lld"}', values: 0+1x72}
      - {series: 'phaseprof_phase_duration_seconds_count{instance="a", tool="lld"}', values: 0+1x72}
      # Silent: it has no phases.
      - series: phaseprof_tool_cpu_seconds_total{instance="a", tool="make"}
        values: 0+10x48 510+30x23
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="make"}', values: 0+10x72}
    alert_rule_test:
      - {alertname: PhaseprofCpuPerCompileUp, eval_time: 4h, exp_alerts: []}
      - alertname: PhaseprofCpuPerCompileUp
        eval_time: 5h30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tool: cc1plus}
            exp_annotations: {summary: cc1plus on a takes over 1.5 times its usual CPU per run}

  - name: a tool that runs without its phases fires
    interval: 5m
    input_series:
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="clang"}', values: 0+10x48}
      - series: phaseprof_phase_duration_seconds_count{instance="a", tool="clang"}
        values: 0+10x24 240x23
      # After a restart the phase's series is absent, not flat.
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="rustc"}', values: 0+10x24 0+10x23}
      - series: phaseprof_phase_duration_seconds_count{instance="a", tool="rustc"}
        values: 0+10x24 stale
      # Silent: healthy, no longer run, and never had phases.
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="as"}', values: 0+10x48}
      - {series: 'phaseprof_phase_duration_seconds_count{instance="a", tool="as"}', values: 0+10x48}
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="lld"}', values: 0+10x24 240x23}
      - series: phaseprof_phase_duration_seconds_count{instance="a", tool="lld"}
        values: 0+10x24 240x23
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="make"}', values: 0+10x48}
    alert_rule_test:
      - {alertname: PhaseprofPresetQuiet, eval_time: 2h30m, exp_alerts: []}
      - alertname: PhaseprofPresetQuiet
        eval_time: 3h30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tool: clang}
            exp_annotations: {summary: "clang still runs on a, but its phases stopped"}
          - exp_labels: {severity: warning, instance: a, tool: rustc}
            exp_annotations: {summary: "rustc still runs on a, but its phases stopped"}

  - name: only a newly unmatched marker fires
    interval: 5m
    input_series:
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="lld"}', values: 0+10x60}
      - series: >-
          phaseprof_marker_unmatched_runs_total{instance="a", tool="lld", preset="lld", marker="m"}
        values: _x36 10+10x24
      # Silent: one that was always missing, across a restart; and a tool seen for the first time.
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="rustc"}', values: 0+10x60}
      - series: phaseprof_marker_unmatched_runs_total{instance="a", tool="rustc"}
        values: 1+10x12 stale _x22 10+10x24
      - {series: 'phaseprof_tool_runs_total{instance="a", tool="cc1"}', values: _x36 10+10x24}
      - series: phaseprof_marker_unmatched_runs_total{instance="a", tool="cc1"}
        values: _x36 10+10x24
    alert_rule_test:
      - {alertname: PhaseprofMarkerUnmatched, eval_time: 2h30m, exp_alerts: []}
      - alertname: PhaseprofMarkerUnmatched
        eval_time: 3h10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tool: lld, preset: lld, marker: m}
            exp_annotations: {summary: lld on a no longer has the lld preset's marker m}
      - {alertname: PhaseprofMarkerUnmatched, eval_time: 4h30m, exp_alerts: []}

  - name: host a goes wrong after 20 minutes, and host b stays well enough
    interval: 1m
    input_series:
      - series: phaseprof_events_lost_total{instance="a", reason="ring_full"}
        values: 0x20 1+1x19
      - {series: 'phaseprof_events_lost_total{instance="b", reason="ring_full"}', values: 7x40}
      - {series: 'phaseprof_samples_total{instance="a", outcome="whole"}', values: 0+1000x40}
      - {series: 'phaseprof_samples_total{instance="a", outcome="lost"}', values: 0x20 50+50x19}
      - {series: 'phaseprof_samples_total{instance="b", outcome="whole"}', values: 0+1000x40}
      - {series: 'phaseprof_samples_total{instance="b", outcome="lost"}', values: 0+5x40}
      - {series: 'phaseprof_windows_total{instance="a", outcome="failed"}', values: 0x20 1x19}
      - {series: 'phaseprof_windows_total{instance="b", outcome="failed"}', values: 2x40}
      - {series: 'phaseprof_windows_total{instance="b", outcome="written"}', values: 0+1x40}
      - {series: 'up{job="phaseprof", instance="a"}', values: 1x20 0x19}
      - {series: 'up{job="phaseprof", instance="b"}', values: 1x37 0x2}
      - {series: 'up{job="node", instance="b"}', values: 0x40}
    alert_rule_test:
      - {alertname: PhaseprofEventsLost, eval_time: 20m, exp_alerts: []}
      - alertname: PhaseprofEventsLost
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, reason: ring_full}
            exp_annotations: {summary: "phaseprof on a lost events: ring_full"}
      - {alertname: PhaseprofSamplesLost, eval_time: 20m, exp_alerts: []}
      - alertname: PhaseprofSamplesLost
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: phaseprof on a is losing over 1% of its samples}
      - {alertname: PhaseprofWindowsFailing, eval_time: 20m, exp_alerts: []}
      - alertname: PhaseprofWindowsFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, outcome: failed}
            exp_annotations: {summary: phaseprof on a could not write to its state directory}
      - {alertname: PhaseprofDown, eval_time: 20m, exp_alerts: []}
      - alertname: PhaseprofDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: phaseprof, instance: a}
            exp_annotations: {summary: phaseprof on a cannot be scraped}

  - name: after 40 minutes host a loses its cgroup, disk and pipeline, and host b only renews itself
    interval: 1m
    input_series:
      - {series: 'phaseprof_target_present{instance="a"}', values: 1x40 0x19}
      - {series: 'phaseprof_target_present{instance="b"}', values: 1x45 0x3 1x7 0x2}
      - {series: 'phaseprof_windows_evicted_total{instance="a"}', values: 0x40 1+1x19}
      - {series: 'phaseprof_windows_evicted_total{instance="b"}', values: 5x60}
      - {series: 'phaseprof_pipeline_restarts_total{instance="a", reason="failure"}', values: 0x40 1x19}
      - {series: 'phaseprof_pipeline_restarts_total{instance="b", reason="renewal"}', values: 0x40 1x19}
    alert_rule_test:
      - {alertname: PhaseprofTargetMissing, eval_time: 47m, exp_alerts: []}
      - alertname: PhaseprofTargetMissing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "phaseprof on a records nothing, as its cgroup does not exist"}
      - {alertname: PhaseprofDiskFull, eval_time: 40m, exp_alerts: []}
      - alertname: PhaseprofDiskFull
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "phaseprof on a is deleting old windows, as its disk is full"}
      - {alertname: PhaseprofRecordingFailed, eval_time: 40m, exp_alerts: []}
      - alertname: PhaseprofRecordingFailed
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, reason: failure}
            exp_annotations: {summary: phaseprof on a had to start recording afresh}

  - name: after 40 minutes host a is killed, host b is killed again, and host c is restarted cleanly
    interval: 1m
    input_series:
      - {series: 'phaseprof_windows_total{instance="a", outcome="lost"}', values: 0x40 1x19}
      - {series: 'phaseprof_windows_total{instance="b", outcome="lost"}', values: 1x60}
      - {series: 'phaseprof_windows_total{instance="c", outcome="lost"}', values: 1x40 0x19}
      - {series: 'phaseprof_overhead_cpu_seconds_total{instance="a"}', values: 0+1x40 0+1x19}
      - {series: 'phaseprof_overhead_cpu_seconds_total{instance="b"}', values: 0+1x40 0+1x19}
      - {series: 'phaseprof_overhead_cpu_seconds_total{instance="c"}', values: 0+1x40 0+1x19}
    alert_rule_test:
      - {alertname: PhaseprofWindowLost, eval_time: 40m, exp_alerts: []}
      - alertname: PhaseprofWindowLost
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, outcome: lost}
            exp_annotations: {summary: "phaseprof on a was killed or failed, and lost a window"}
          - exp_labels: {severity: warning, instance: b, outcome: lost}
            exp_annotations: {summary: "phaseprof on b was killed or failed, and lost a window"}
