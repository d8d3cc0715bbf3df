# Copy to /etc/grafana/provisioning/dashboards/phaseprof.yaml.
apiVersion: 1
providers:
  - name: phaseprof
    type: file
    options:
      # Grafana takes every *.json under this folder for a dashboard, so keep no other JSON there.
      path: /usr/share/phaseprof/grafana
