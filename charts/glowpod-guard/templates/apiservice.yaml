{{- if include "guard.fills" . }}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.access.guard.glowpod.dev
  labels: {{- include "guard.labels" . | nindent 4 }}
  {{- with include "guard.injectCA" . }}
  annotations: {{- nindent 4 . }}
  {{- end }}
spec:
  group: access.guard.glowpod.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    namespace: {{ .Release.Namespace | quote }}
    name: glowpod-guard
    port: {{ include "guard.servicePort" . }}
  {{- with .Values.tls.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
{{- end }}
