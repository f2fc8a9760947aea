{{- define "guard.labels" -}}
app.kubernetes.io/name: glowpod-guard
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "guard.caBundle" -}}
{{ required "tls.caBundle is required: pass --set-file tls.caBundle=<the CA of the guard's serving certificate>" .Values.tls.caBundle | b64enc }}
{{- end }}

{{- define "guard.platformNamespaces" -}}
{{ prepend (.Values.network.platformNamespaces | default list) .Release.Namespace | uniq | toJson }}
{{- end }}

{{- define "guard.protectedNamespaces" -}}
{{- $names := concat (include "guard.platformNamespaces" . | fromJsonArray) (.Values.protectedNamespaces | default list) }}
{{- range list .Values.network.metricsStore .Values.network.logStore }}
{{- $names = concat $names (list .namespace) (.allowFromNamespaces | default list) }}
{{- end }}
{{- $names | uniq | toJson }}
{{- end }}

{{/* "true" if the fill is installed: audit mode writes nothing. */}}
{{- define "guard.fills" -}}
{{ if and .Values.fill.enabled (ne .Values.mode "audit") }}true{{ end }}
{{- end }}
