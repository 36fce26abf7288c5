{{/* Names are fixed: a cluster has room for one driver called gpu.nvidia.com. */}}

{{- define "tranche.labels" -}}
app.kubernetes.io/name: tranche
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tranche.controllerLabels" -}}
{{ include "tranche.labels" . }}
app.kubernetes.io/component: controller
{{- end }}

{{- define "tranche.controllerSelector" -}}
app.kubernetes.io/name: tranche
app.kubernetes.io/component: controller
{{- end }}

{{- define "tranche.pullSecrets" -}}
{{- with .Values.image.pullSecrets -}}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "tranche.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "tranche.simulatedRoot" }}/var/lib/tranche/sim{{ end }}

{{/* The flags for sharing, MIG and scheduling: the values, overridden by the keys of simulate.gpus. */}}
{{- define "tranche.shapeFlags" -}}
{{- $mode := .Values.sharing.mode }}
{{- $replicas := .Values.sharing.replicas }}
{{- $mig := .Values.mig.mode }}
{{- $limiter := toString .Values.sharing.limiter }}
{{- range regexSplit "[, ]" .Values.simulate.gpus -1 }}
  {{- if regexMatch "^sharing=[0-9]+$" . }}
    {{- $mode = "replicas" }}
    {{- $replicas = trimPrefix "sharing=" . }}
  {{- else if hasPrefix "sharing=" . }}
    {{- $mode = trimPrefix "sharing=" . }}
  {{- else if eq . "mig=dynamic" }}
    {{- $mig = "dynamic" }}
  {{- else if hasPrefix "limiter=" . }}
    {{- $limiter = trimPrefix "limiter=" . }}
  {{- end }}
{{- end -}}
- {{ print "--sharing-mode=" $mode | quote }}
- --sharing-replicas={{ int $replicas }}
- --memory-overcommit-percent={{ int .Values.sharing.memoryOvercommitPercent }}
{{- if eq $limiter "false" }}
- --limiter=false
{{- end }}
{{- if .Values.sharing.mps }}
- --mps
{{- end }}
- --on-exceed={{ .Values.sharing.onExceed }}
- --mig-mode={{ $mig }}
{{- with .Values.mig.profiles }}
- {{ print "--mig-profiles=" (join "," .) | quote }}
{{- end }}
{{- /* Nodes only report these. A plan reads them there, so they must say what is really done. */}}
{{- $scheduling := dict "placement" "none" "preemption" false }}
{{- if (.Values.controller).enabled }}{{ $scheduling = .Values.scheduling | default dict }}{{ end }}
{{- if eq (dig "placement" "pack" $scheduling) "none" }}
- --placement=none
{{- end }}
{{- if not (dig "preemption" true $scheduling) }}
- --preemption=false
{{- end }}
{{- if dig "defragment" false $scheduling }}
- --defragment
{{- end }}
{{- with and (.Values.controller).enabled .Values.idle }}
{{- if ne (dig "after" "1h" .) "1h" }}
- --idle-after={{ .after }}
{{- end }}
{{- if eq (dig "action" "report" .) "evict" }}
- --idle-action=evict
{{- end }}
{{- end }}
{{- end }}

{{/* Any label that Node Feature Discovery, the GPU Operator or GKE puts on a GPU node. */}}
{{- define "tranche.gpuNodeAffinity" -}}
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms:
      - matchExpressions: [{key: nvidia.com/gpu.present, operator: In, values: ["true"]}]
      - matchExpressions: [{key: cloud.google.com/gke-accelerator, operator: Exists}]
      {{- range list "10de" "0300_10de" "0302_10de" }}
      - matchExpressions: [{key: feature.node.kubernetes.io/pci-{{ . }}.present, operator: Exists}]
      {{- end }}
{{- end }}

{{/* What the pods of both DaemonSets share, so that they run on the same nodes. */}}
{{- define "tranche.gpuNodePod" -}}
priorityClassName: {{ .Values.node.priorityClassName | quote }}
tolerations: {{- toYaml .Values.node.tolerations | nindent 2 }}
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") .Values.node.nodeSelector | toYaml | nindent 2 }}
{{- if .Values.node.affinity }}
affinity: {{- toYaml .Values.node.affinity | nindent 2 }}
{{- else if not (or .Values.node.nodeSelector .Values.simulate.gpus) }}
affinity: {{- include "tranche.gpuNodeAffinity" . | nindent 2 }}
{{- end }}
{{ include "tranche.pullSecrets" . }}
{{- end }}
