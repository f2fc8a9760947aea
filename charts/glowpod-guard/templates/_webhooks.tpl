{{/*
One webhook. Takes the chart's context as "chart", and:
  name, stage (mutate, validate, barrier or fill), failurePolicy,
  on (namespaces, bindings, policies, projects or pods), operations, and when (the name of a condition).
*/}}
{{- define "guard.webhook" -}}
{{- $rules := dict
  "namespaces" (dict "apiGroups" (list "") "resources" (list "namespaces" "namespaces/status" "namespaces/finalize"))
  "bindings" (dict "apiGroups" (list "rbac.authorization.k8s.io") "resources" (ternary (list "rolebindings") (list "rolebindings" "clusterrolebindings") (eq .stage "fill")))
  "policies" (dict "apiGroups" (list "networking.k8s.io") "resources" (list "networkpolicies"))
  "projects" (dict "apiGroups" (list "guard.glowpod.dev") "apiVersions" (list "v1alpha1") "resources" (list "projects"))
  "pods" (dict "apiGroups" (list "") "resources" (list "pods"))
-}}
- name: {{ .name }}.{{ .stage }}.guard.glowpod.dev
  admissionReviewVersions: [v1]
  failurePolicy: {{ .failurePolicy }}
  sideEffects: {{ has .stage (list "fill" "barrier") | ternary "NoneOnDryRun" "None" }}
  timeoutSeconds: 10
  {{- if eq .stage "mutate" }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  clientConfig:
    {{- if eq .stage "fill" }}
    # The API server calls itself, and its proxy passes the call on with proof of who made it.
    service: {namespace: default, name: kubernetes, path: /apis/access.guard.glowpod.dev/v1alpha1/fills}
    {{- else }}
    service: {namespace: {{ .chart.Release.Namespace | quote }}, name: glowpod-guard, port: {{ .chart.Values.service.port }}, path: /{{ .stage }}}
    caBundle: {{ include "guard.caBundle" .chart }}
    {{- end }}
  rules:
    - {{ merge (get $rules .on) (dict "apiVersions" (list "v1") "operations" (splitList " " .operations)) | toJson }}
  {{- with .when }}
  matchConditions:
    - name: concerns-a-project
      expression: >-
        request.userInfo.username != "system:serviceaccount:{{ $.chart.Release.Namespace }}:glowpod-guard" &&
        ({{ regexReplaceAll "\\s+" (include (print "when." .) $.chart) " " | trim }})
  {{- end }}
{{- end }}
