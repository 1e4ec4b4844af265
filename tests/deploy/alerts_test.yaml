# For `promtool test rules`. The namespace `well` is healthy throughout, and must never fire.
rule_files: [../../deploy/helm/voxgate/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'voxgate_replicas{namespace="well", stage="speaker"}', values: 2+0x40}
      - {series: 'voxgate_replicas{namespace="ill", stage="speaker"}', values: 0+0x40}
      - {series: 'voxgate_calls_total{namespace="well", grpc_service="AuthenticationService", result="OK"}', values: 0+1000x40}
      - {series: 'voxgate_calls_total{namespace="well", grpc_service="AuthenticationService", result="UNAVAILABLE"}', values: 0+1x40}
      - {series: 'voxgate_calls_total{namespace="well", grpc_service="AuthenticationService", result="OVERLOADED"}', values: 0+1x40}
      - {series: 'voxgate_calls_total{namespace="ill", grpc_service="AuthenticationService", result="OK"}', values: 0+1000x40}
      - {series: 'voxgate_calls_total{namespace="ill", grpc_service="AuthenticationService", result="UNAVAILABLE"}', values: 0+50x40}
      - {series: 'voxgate_calls_total{namespace="ill", grpc_service="AuthenticationService", result="OVERLOADED"}', values: 0+50x40}
      - {series: 'voxgate_stage_seconds_bucket{namespace="well", stage="speaker", le="1"}', values: 0+100x40}
      - {series: 'voxgate_stage_seconds_bucket{namespace="well", stage="speaker", le="+Inf"}', values: 0+100x40}
      - {series: 'voxgate_stage_seconds_bucket{namespace="ill", stage="speaker", le="1"}', values: 0+50x40}
      - {series: 'voxgate_stage_seconds_bucket{namespace="ill", stage="speaker", le="5"}', values: 0+100x40}
      - {series: 'voxgate_stage_seconds_bucket{namespace="ill", stage="speaker", le="+Inf"}', values: 0+100x40}
      - {series: 'voxgate_decisions_total{namespace="well", outcome="ACCEPT"}', values: 0+90x40}
      - {series: 'voxgate_decisions_total{namespace="well", outcome="REJECT"}', values: 0+10x40}
      - {series: 'voxgate_decisions_total{namespace="ill", outcome="ACCEPT"}', values: 0+50x40}
      - {series: 'voxgate_decisions_total{namespace="ill", outcome="REJECT"}', values: 0+50x40}
      - {series: 'voxgate_cohort_cache_total{namespace="well", result="miss"}', values: 0+10x40}
      - {series: 'voxgate_cohort_cache_total{namespace="ill", result="error"}', values: 0+10x40}
    promql_expr_test:
      - expr: count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="VoxgateWorkerUnreachable", namespace="ill"}', value: 1}
          - {labels: '{alertname="VoxgateCallsFailing", namespace="ill"}', value: 1}
          - {labels: '{alertname="VoxgateOverloaded", namespace="ill"}', value: 1}
          - {labels: '{alertname="VoxgateStageSlow", namespace="ill"}', value: 1}
          - {labels: '{alertname="VoxgateRejectingMany", namespace="ill"}', value: 1}
          - {labels: '{alertname="VoxgateCohortCacheFailing", namespace="ill"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname="VoxgateAbsent"})
        eval_time: 55m
        exp_samples:
          - {labels: '{alertname="VoxgateAbsent"}', value: 1}
