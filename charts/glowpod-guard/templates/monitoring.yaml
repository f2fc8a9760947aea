{{- $metadata := dict "name" "glowpod-guard" "namespace" .Release.Namespace "labels" (merge (include "guard.labels" . | fromYaml) (.Values.monitoring.labels | default dict)) }}
{{- if .Values.monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "guard.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- mergeOverwrite (dict "labels" (dict "grafana_dashboard" "1")) $metadata (dict "name" "glowpod-guard-dashboard") | toYaml | nindent 2 }}
data:
  glowpod-guard.json: | {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
