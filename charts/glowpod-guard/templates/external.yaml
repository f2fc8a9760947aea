{{- $addresses := .Values.external.addresses }}
{{- if and $addresses (not .Values.external.url) }}
{{- fail "external.addresses needs external.url" }}
{{- else if and .Values.external.url .Values.monitoring.serviceMonitor.enabled }}
{{- fail "with external.url a ServiceMonitor has no pods to scrape: scrape the guard's --metrics-port where it runs" }}
{{- else if and .Values.external.url (include "guard.fills" .) }}
{{- $external := include "guard.external" . | fromJson }}
{{- if and (contains ":" $external.host) (not $addresses) }}
{{- fail "a Service cannot name an IPv6 address as its host: list it in external.addresses, or set fill.enabled=false" }}
{{- end }}
# The API server reaches an aggregated API only through a Service.
apiVersion: v1
kind: Service
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  {{- if not $addresses }}
  type: ExternalName
  externalName: {{ quote $external.host }}
  {{- end }}
  ports:
    - {name: https, port: {{ $external.port }}}
{{- with $addresses }}
---
# Older API servers read only Endpoints. For newer ones, Kubernetes mirrors them into EndpointSlices.
apiVersion: v1
kind: Endpoints
metadata:
  name: glowpod-guard
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "guard.labels" $ | nindent 4 }}
subsets:
  - addresses:
      {{- range . }}
      {{- if not (regexMatch `^([0-9]{1,3}(\.[0-9]{1,3}){3}|[0-9a-f]*:[0-9a-f:]+)$` .) }}
      {{- fail (printf "external.addresses must hold IP addresses, not %q" .) }}
      {{- end }}
      - ip: {{ quote . }}
      {{- end }}
    ports:
      - {name: https, port: {{ $external.port }}}
{{- end }}
{{- end }}
