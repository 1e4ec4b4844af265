{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $workers := include "voxgate.workers" . | splitList " " }}
{{- range $component := concat (list "gateway" "migrate") $workers }}
{{- $settings := merge (dict) (dig $component "settings" dict $.Values.services) $.Values.settings }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "voxgate.name" $ }}-{{ $component }}
  labels: {{- include "voxgate.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "voxgate.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  policyTypes: [Ingress, Egress]
  {{- /* An empty `from` would admit everybody, so an empty list gives no rule. */}}
  ingress:
    {{- if has $component $workers }}
    - ports: [{port: 50051}]
      from:
        - podSelector:
            matchLabels:
              {{- include "voxgate.selector" $ | nindent 14 }}
              app.kubernetes.io/component: gateway
    {{- else if and (eq $component "gateway") $policy.callers }}
    - ports: [{port: 50051}]
      from: {{ toJson $policy.callers }}
    {{- end }}
    {{- if and (ne $component "migrate") $policy.scrapers }}
    - ports: [{port: 9090}]
      from: {{ toJson $policy.scrapers }}
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if eq $component "gateway" }}
    - ports: [{port: 50051}]
      to:
        - podSelector:
            matchLabels: {{- include "voxgate.selector" $ | nindent 14 }}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: {{ toJson $workers }}}
    {{- end }}
    {{- $rules := get (dict "gateway" $policy.database "migrate" $policy.database "speaker" $policy.redis) $component | default list }}
    {{- range concat $rules (empty $settings.otlp_endpoint | ternary list $policy.traces) }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
