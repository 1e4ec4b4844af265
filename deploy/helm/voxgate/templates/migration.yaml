{{- /* A hook, so that a migration that fails stops the release before any pod changes. */}}
{{- $values := mergeOverwrite (deepCopy .Values.defaults) (.Values.services.gateway | default dict) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "voxgate.name" . }}-migrate
  labels: {{- include "voxgate.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "voxgate.selector" . | nindent 8 }}
        app.kubernetes.io/component: migrate
    spec:
      {{- include "voxgate.pod" (dict "root" . "values" $values) | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "voxgate.container" (dict "root" . "tag" "") | nindent 10 }}
          args: [migrate]
          env: {{- include "voxgate.databaseEnv" . | nindent 12 }}
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - {name: keys, mountPath: /etc/voxgate/keys, readOnly: true}
      volumes: {{- include "voxgate.keysVolume" . | nindent 8 }}
