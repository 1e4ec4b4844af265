{{- include "voxgate.workload" (dict "root" . "service" "gateway" "pool" "") }}
{{- range $pool, $_ := .Values.pools }}
{{- range include "voxgate.workers" $ | splitList " " }}
{{ include "voxgate.workload" (dict "root" $ "service" . "pool" $pool) }}
{{- end }}
{{- end }}
