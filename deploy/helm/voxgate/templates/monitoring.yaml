{{- $labels := merge (include "voxgate.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.prometheusOperator }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "voxgate.name" . }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "voxgate.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "voxgate.name" . }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "voxgate.name" . }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  voxgate.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
