# A whole Prometheus configuration for one host. The rule file is found relative to this one.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: phaseprof
    static_configs:
      - targets: ["127.0.0.1:19464"]
