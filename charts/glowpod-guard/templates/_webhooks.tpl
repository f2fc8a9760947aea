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
    {{- if .chart.Values.external.url }}
    url: "{{ (include "guard.external" .chart | fromJson).url }}/{{ .stage }}"
    {{- else }}
    service: {namespace: {{ .chart.Release.Namespace | quote }}, name: glowpod-guard, port: {{ .chart.Values.service.port }}, path: /{{ .stage }}}
    {{- end }}
    {{- with .chart.Values.tls.caBundle }}
    caBundle: {{ b64enc . }}
    {{- end }}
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

{{- define "guard.webhookMetadata" -}}
name: glowpod-guard
labels: {{- include "guard.labels" . | nindent 2 }}
annotations:
  # Or AKS exempts every namespace labelled control-plane=true, which a project's owner may be able to set.
  admissions.enforcer/disabled: "true"
  {{- with include "guard.injectCA" . }}{{ nindent 2 . }}{{ end }}
{{- end }}

{{/*
A validating webhook's namespace selector. Takes a list: its name, then its expressions, which must
not depend on a value. One that AKS has added to is kept as it stands, since a selector has one
owner, and applying another would be a conflict that fails the upgrade.
*/}}
{{- define "guard.namespaceSelector" -}}
{{- $selector := dict "matchExpressions" (rest .) }}
{{- range (lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" "glowpod-guard").webhooks }}
{{- $ours := list }}
{{- range .namespaceSelector.matchExpressions }}
{{- if not (regexMatch "^(control-plane$|kubernetes[.]azure[.]com/)" .key) }}{{ $ours = append $ours . }}{{ end }}
{{- end }}
{{- if and (eq .name (print (first $) ".guard.glowpod.dev")) (eq (toJson $ours) (toJson (rest $))) }}
{{- $selector = dict "matchExpressions" .namespaceSelector.matchExpressions }}
{{- end }}
{{- end }}
{{- toYaml $selector }}
{{- end }}
