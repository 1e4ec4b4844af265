groups:
  - name: voxgate
    rules:
      - alert: VoxgateAbsent
        expr: absent(voxgate_replicas)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No gateway is reporting metrics.
      - alert: VoxgateWorkerUnreachable
        expr: min by (namespace, stage) (voxgate_replicas) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A gateway reaches no {{ $labels.stage }} worker, so its logins fail.
      - alert: VoxgateCallsFailing
        expr: |
          sum by (namespace) (rate(voxgate_calls_total{grpc_service=~"AuthenticationService|UserService", result=~"UNAVAILABLE|INTERNAL"}[5m]))
            / sum by (namespace) (rate(voxgate_calls_total{grpc_service=~"AuthenticationService|UserService"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of calls fail. Check the database, then the workers and their model version.
      - alert: VoxgateOverloaded
        expr: |
          sum by (namespace) (rate(voxgate_calls_total{grpc_service=~"AuthenticationService|UserService", result="OVERLOADED"}[5m]))
            / sum by (namespace) (rate(voxgate_calls_total{grpc_service=~"AuthenticationService|UserService"}[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of calls are shed. Add replicas to the slowest stage.
      - alert: VoxgateStageSlow
        expr: histogram_quantile(0.95, sum by (namespace, stage, le) (rate(voxgate_stage_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One wait in twenty for the {{ $labels.stage }} workers is longer than a second.
      - alert: VoxgateRejectingMany
        expr: |
          sum by (namespace) (rate(voxgate_decisions_total{outcome!="ACCEPT"}[15m]))
            / sum by (namespace) (rate(voxgate_decisions_total[15m])) > 0.3
          and sum by (namespace) (increase(voxgate_decisions_total[15m])) > 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 30% of attempts are not accepted. Suspect an attack, or a change in the callers' audio.
      - alert: VoxgateCohortCacheFailing
        expr: sum by (namespace) (rate(voxgate_cohort_cache_total{result="error"}[5m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Redis does not answer. Decisions are the same, and cost a little more.
