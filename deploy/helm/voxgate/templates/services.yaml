{{- /* Headless, so that a name gives every replica of every pool and calls are balanced one by one. */}}
{{- range print "gateway " (include "voxgate.workers" .) | splitList " " }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "voxgate.name" $ }}-{{ . }}
  labels: {{- include "voxgate.labels" $ | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "voxgate.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ . }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "voxgate.name" . }}
  labels: {{- include "voxgate.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.gatewayService.annotations }}
spec:
  type: {{ .Values.gatewayService.type }}
  selector:
    {{- include "voxgate.selector" . | nindent 4 }}
    app.kubernetes.io/component: gateway
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
