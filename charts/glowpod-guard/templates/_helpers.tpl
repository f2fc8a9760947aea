{{- define "guard.labels" -}}
app.kubernetes.io/name: glowpod-guard
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "guard.selector" -}}
app.kubernetes.io/name: glowpod-guard
{{- end }}

{{/* The annotation that has cert-manager fill in an object's caBundle, unless the user gave one. */}}
{{- define "guard.injectCA" -}}
{{- if not .Values.tls.caBundle -}}
cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/glowpod-guard
{{- end }}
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
