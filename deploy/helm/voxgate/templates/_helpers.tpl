{{- define "voxgate.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "voxgate.workers" -}}
feature keyword speaker gender fusion
{{- end }}

{{- define "voxgate.selector" -}}
app.kubernetes.io/name: voxgate
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "voxgate.labels" -}}
{{ include "voxgate.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* Takes the root and a service. The name is short of the cluster's domain, which differs between clusters. */}}
{{- define "voxgate.host" -}}
{{ include "voxgate.name" .root }}-{{ .service }}.{{ .root.Release.Namespace }}.svc
{{- end }}

{{- define "voxgate.secret" -}}
{{ required "Set `secret` to a Secret with database-url, master-keys and api-key." .Values.secret }}
{{- end }}

{{/* Takes the root and a tag, which may be empty. */}}
{{- define "voxgate.container" -}}
{{- $image := .root.Values.image -}}
image: {{ required "Set `image.repository`." $image.repository }}:{{ .tag | default $image.tag | default .root.Chart.AppVersion }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes the root and a service's values. */}}
{{- define "voxgate.pod" -}}
automountServiceAccountToken: false
{{- /* Service links would arrive as VOXGATE_* variables. */}}
enableServiceLinks: false
imagePullSecrets: {{ toJson .root.Values.image.pullSecrets }}
nodeSelector: {{ toJson .values.nodeSelector }}
tolerations: {{ toJson .values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "voxgate.databaseEnv" -}}
- name: VOXGATE_DATABASE_URL
  valueFrom: {secretKeyRef: {name: {{ include "voxgate.secret" . }}, key: database-url}}
- name: VOXGATE_API_KEY
  valueFrom: {secretKeyRef: {name: {{ include "voxgate.secret" . }}, key: api-key}}
- name: VOXGATE_MASTER_KEYS_FILE
  value: /etc/voxgate/keys/master-keys
{{- end }}

{{/* A file and not a variable, so that a new master key reaches running gateways. */}}
{{- define "voxgate.keysVolume" -}}
- name: keys
  secret:
    secretName: {{ include "voxgate.secret" . }}
    defaultMode: 288 # 0440
    items: [{key: master-keys, path: master-keys}]
{{- end }}
