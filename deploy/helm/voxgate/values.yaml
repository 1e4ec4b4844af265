image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret of yours with the keys database-url, master-keys, api-key and, if you have Redis, redis-url.
# The chart makes none of these, so that uninstalling it cannot destroy the master keys.
secret: ""

# Secrets with tls.crt, tls.key and, for the mesh, ca.crt, as cert-manager writes them.
# Where a name is empty, the chart makes a private authority and a certificate, and keeps them across upgrades.
tls:
  gatewaySecret: ""
  meshSecret: ""
  # More names for the gateway's certificate, if the chart makes it.
  gatewayNames: []

# Any setting of `voxgate serve --help`, for every service. For example, `log_level: warning`.
settings: {}

# How long calls get to finish when a pod stops.
drainSeconds: 25

# Each pool is a full set of the five workers, and may set its own `tag` and `settings`.
# A model upgrade runs two pools side by side.
pools:
  main: {}

# What each service has unless it says otherwise below. A process runs one compute thread for each core of its limit.
defaults:
  minReplicas: 2
  maxReplicas: 10
  targetCpuPercent: 70
  resources:
    requests: {cpu: "1", memory: 512Mi}
    limits: {cpu: "1", memory: 1Gi}
  settings: {}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}

services:
  gateway: {}
  feature: {}
  keyword: {}
  speaker: {}
  gender:
    resources:
      requests: {cpu: 250m, memory: 256Mi}
  fusion:
    resources:
      requests: {cpu: 250m, memory: 256Mi}

# The gateway's Service with one address. A headless one stands beside it.
gatewayService:
  type: ClusterIP
  annotations: {}

# All traffic is denied but for DNS, the gateway's calls to the workers, and what is listed here.
networkPolicy:
  enabled: true
  # Who may call the gateway. The default is any pod in this namespace.
  callers:
    - podSelector: {}
  # Who may read the metrics.
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Egress rules. Add `to` to narrow them to your servers.
  database:
    - ports: [{port: 5432}]
  redis:
    - ports: [{port: 6379}]
  # Only where `otlp_endpoint` is set.
  traces:
    - ports: [{port: 4317}]

monitoring:
  # A PodMonitor and the alert rules. Needs the Prometheus Operator.
  prometheusOperator: false
  # The dashboard, in a ConfigMap that Grafana's sidecar picks up.
  grafanaDashboard: false
  labels: {}
