# Runs the service on each node that has the label phaseprof=on. Set `image` to where you pushed yours.
apiVersion: v1
kind: ConfigMap
metadata:
  name: phaseprof
data:
  phaseprof.toml: |
    listen = "0.0.0.0:19464"

    [owner]
    pod = true
    namespace = true
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: phaseprof
spec:
  selector:
    matchLabels: {app: phaseprof}
  template:
    metadata:
      labels: {app: phaseprof}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "19464"}
    spec:
      nodeSelector: {phaseprof: "on"}
      # It looks up the node's processes in /proc, and reaches each pod's toolchain through them.
      hostPID: true
      automountServiceAccountToken: false
      containers:
        - name: phaseprof
          image: phaseprof
          securityContext: {privileged: true}
          ports:
            - {name: http, containerPort: 19464}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            # Allow 1 GiB, and 6 MiB more for each CPU of the node.
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/phaseprof, readOnly: true}
            - {name: state, mountPath: /var/lib/phaseprof}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
      volumes:
        - {name: config, configMap: {name: phaseprof}}
        - {name: state, hostPath: {path: /var/lib/phaseprof, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        - {name: pod-logs, hostPath: {path: /var/log/pods}}
