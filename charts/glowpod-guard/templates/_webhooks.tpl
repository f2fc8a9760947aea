{{/*
One webhook. Takes the chart's context as "chart", and:
  name, stage (mutate, validate, barrier or fill), failurePolicy,
  on (namespaces, bindings, policies, projects or pods), operations, and when (the name of a condition).
  Optionally rule, whose fields replace those of "on", and off, which leaves it with no rule.

No value may add or remove a webhook: pass "off". cert-manager's injector owns each one's caBundle,
so one that an upgrade drops stays behind as a stub, which is invalid and fails the upgrade.
*/}}
{{- define "guard.webhook" -}}
{{- $rules := dict
  "namespaces" (dict "apiGroups" (list "") "resources" (list "namespaces" "namespaces/status" "namespaces/finalize"))
  "bindings" (dict "apiGroups" (list "rbac.authorization.k8s.io") "resources" (ternary (list "rolebindings") (list "rolebindings" "clusterrolebindings") (eq .stage "fill")))
  "policies" (dict "apiGroups" (list "networking.k8s.io") "resources" (list "networkpolicies"))
  "projects" (dict "apiGroups" (list "guard.glowpod.dev") "apiVersions" (list "v1alpha1") "resources" (list "projects"))
  "pods" (dict "apiGroups" (list "") "resources" (list "pods"))
-}}
{{- $path := print "/" .stage }}
{{- /* With these a replica can tell that it is behind the RBAC: see internal/server/self_service.go. */}}
{{- if and (eq (toString .when) "namespace") .chart.Values.selfService.groups }}
{{- $path = print $path "/self-service" }}
{{- range .chart.Values.selfService.groups }}{{ $path = print $path "/" (sha256sum . | trunc 12) }}{{ end }}
{{- end -}}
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
    url: "{{ (include "guard.external" .chart | fromJson).url }}{{ $path }}"
    {{- else }}
    service: {namespace: {{ .chart.Release.Namespace | quote }}, name: glowpod-guard, port: {{ .chart.Values.service.port }}, path: {{ $path }}}
    {{- end }}
    {{- with .chart.Values.tls.caBundle }}
    caBundle: {{ b64enc . }}
    {{- end }}
    {{- end }}
  {{- if .off }}
  rules: []
  {{- else }}
  rules:
    - {{ merge dict (.rule | default dict) (get $rules .on) (dict "apiVersions" (list "v1") "operations" (splitList " " .operations)) | toJson }}
  {{- end }}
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
