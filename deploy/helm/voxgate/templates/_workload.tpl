{{/* One service's Deployment, autoscaler and disruption budget. Takes the root, a service and, for a worker, a pool. */}}
{{- define "voxgate.workload" -}}
{{- $root := .root }}
{{- $release := include "voxgate.name" $root }}
{{- $name := list $release .service .pool | compact | join "-" }}
{{- $gateway := eq .service "gateway" }}
{{- $pool := get $root.Values.pools .pool | default dict }}
{{- $values := mergeOverwrite (deepCopy $root.Values.defaults) (get $root.Values.services .service | default dict) }}
{{- $selector := include "voxgate.selector" $root | fromYaml }}
{{- $_ := set $selector "app.kubernetes.io/component" .service }}
{{- if .pool }}{{ $_ := set $selector "voxgate/pool" .pool }}{{ end }}

{{- $settings := dict "address" "0.0.0.0:50051" "metrics_address" "0.0.0.0:9090" "drain_seconds" $root.Values.drainSeconds }}
{{- $_ := merge $settings (dict "mesh_cert" "/etc/voxgate/mesh/tls.crt" "mesh_key" "/etc/voxgate/mesh/tls.key" "mesh_ca" "/etc/voxgate/mesh/ca.crt") }}
{{- if $gateway }}
  {{- $_ := merge $settings (dict "tls_cert" "/etc/voxgate/tls/tls.crt" "tls_key" "/etc/voxgate/tls/tls.key") }}
  {{- range include "voxgate.workers" $root | splitList " " }}
    {{- $_ := set $settings (print . "_address") (print (include "voxgate.host" (dict "root" $root "service" .)) ":50051") }}
  {{- end }}
{{- end }}
{{- $settings = mergeOverwrite $settings $root.Values.settings $values.settings ($pool.settings | default dict) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "voxgate.labels" $root | nindent 4 }}
spec:
  selector:
    matchLabels: {{ toJson $selector }}
  # A gateway looks for new workers every 5 s, and must have found one before an old one goes.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {{ toJson $selector }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      {{- include "voxgate.pod" (dict "root" $root "values" $values) | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $root.Values.drainSeconds 15 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      containers:
        - name: {{ .service }}
          {{- include "voxgate.container" (dict "root" $root "tag" $pool.tag) | nindent 10 }}
          args: [serve, {{ .service }}]
          env:
            {{- range $setting, $value := $settings }}
            - name: VOXGATE_{{ upper $setting }}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
            {{- end }}
            {{- if $gateway }}
            {{- include "voxgate.databaseEnv" $root | nindent 12 }}
            {{- else if eq .service "speaker" }}
            - name: VOXGATE_REDIS_URL
              valueFrom: {secretKeyRef: {name: {{ include "voxgate.secret" $root }}, key: redis-url, optional: true}}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 6
          {{- if $gateway }}
          # Callers keep coming until every proxy has heard that the pod is leaving.
          lifecycle:
            preStop:
              sleep: {seconds: 10}
          {{- end }}
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: mesh, mountPath: /etc/voxgate/mesh, readOnly: true}
            {{- if $gateway }}
            - {name: tls, mountPath: /etc/voxgate/tls, readOnly: true}
            - {name: keys, mountPath: /etc/voxgate/keys, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
        - name: mesh
          secret: {secretName: {{ $root.Values.tls.meshSecret | default (print $release "-mesh-tls") }}, defaultMode: 288}
        {{- if $gateway }}
        - name: tls
          secret: {secretName: {{ $root.Values.tls.gatewaySecret | default (print $release "-gateway-tls") }}, defaultMode: 288}
        {{- include "voxgate.keysVolume" $root | nindent 8 }}
        {{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "voxgate.labels" $root | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ $values.minReplicas }}
  maxReplicas: {{ max $values.minReplicas $values.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $values.targetCpuPercent }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "voxgate.labels" $root | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
