{{- define "tranche.monitoringMetadata" -}}
name: tranche
namespace: {{ .Release.Namespace }}
labels:
  {{- merge (dict) .Values.monitoring.labels (include "tranche.labels" . | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.podMonitor.create }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "tranche.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tranche
      app.kubernetes.io/component: node
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.monitoring.podMonitor.interval }}
      honorLabels: true # A series' namespace and pod are the workload's, not the daemon's.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- if .Values.controller.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- set (include "tranche.monitoringMetadata" . | fromYaml) "name" "tranche-controller" | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "tranche.controllerSelector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.monitoring.podMonitor.interval }}
      honorLabels: true # A series' namespace is a budget's, not the controller's.
{{- end }}
{{- end }}

{{- if .Values.monitoring.rules.create }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "tranche.monitoringMetadata" . | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
  {{- if .Values.controller.enabled }}
  {{- .Files.Get "files/controller-alerts.yaml" | trim | nindent 4 }}
  {{- end }}
  {{- (.Files.Get "files/usage-rules.yaml" | fromYaml).groups | toYaml | nindent 4 }}
{{- end }}

{{- if .Values.monitoring.dashboard.create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tranche-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (dict) .Values.monitoring.labels (dict "grafana_dashboard" "1") (include "tranche.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  tranche.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
