{{- define "guard.labels" -}}
app.kubernetes.io/name: glowpod-guard
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "guard.caBundle" -}}
{{ required "tls.caBundle is required: pass --set-file tls.caBundle=<the CA of the guard's serving certificate>" .Values.tls.caBundle | b64enc }}
{{- end }}

{{- define "guard.platformNamespaces" -}}
{{ append (.Values.network.platformNamespaces | default list) .Release.Namespace | uniq | toJson }}
{{- end }}

{{- define "guard.protectedNamespaces" -}}
{{- $stores := list .Values.network.metricsStore.namespace .Values.network.logStore.namespace }}
{{- concat (include "guard.platformNamespaces" . | fromJsonArray) $stores (.Values.protectedNamespaces | default list) | uniq | toJson }}
{{- end }}

{{/* "true" if the fill is installed: audit mode writes nothing. */}}
{{- define "guard.fills" -}}
{{ if and .Values.fill.enabled (ne .Values.mode "audit") }}true{{ end }}
{{- end }}
