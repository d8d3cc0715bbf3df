# Copy to /etc/grafana/provisioning/datasources/phaseprof.yaml, unless Grafana already has the
# Prometheus that scrapes phaseprof.
apiVersion: 1
datasources:
  - name: Prometheus (phaseprof)
    uid: phaseprof-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      # Must equal the scrape interval: $__rate_interval is derived from it.
      timeInterval: 15s
