{{- /* Each authority signs one certificate and its key is dropped, so nobody can mint another. */}}
{{- $release := include "voxgate.name" . }}
{{- $wanted := dict }}
{{- if not .Values.tls.meshSecret }}
  {{- $names := list }}
  {{- range include "voxgate.workers" . | splitList " " }}
    {{- $names = append $names (include "voxgate.host" (dict "root" $ "service" .)) }}
  {{- end }}
  {{- $_ := set $wanted "mesh" $names }}
{{- end }}
{{- if not .Values.tls.gatewaySecret }}
  {{- $names := concat (list "localhost") .Values.tls.gatewayNames }}
  {{- range list $release (print $release "-gateway") }}
    {{- $names = concat $names (list . (print . "." $.Release.Namespace) (print . "." $.Release.Namespace ".svc")) }}
  {{- end }}
  {{- $_ := set $wanted "gateway" $names }}
{{- end }}
{{- range $purpose, $names := $wanted }}
{{- $name := print $release "-" $purpose "-tls" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "voxgate.labels" $ | nindent 4 }}
type: kubernetes.io/tls
{{- with lookup "v1" "Secret" $.Release.Namespace $name }}
data: {{ toJson .data }}
{{- else }}
{{- $authority := genCA (print $name " authority") 3650 }}
{{- $certificate := genSignedCert $name nil $names 3650 $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- end }}
