{{/* The validating webhooks for Argo CD. They name its kinds, which need not be installed yet. */}}
{{- define "argocd.webhooks" -}}
{{- $validate := dict "chart" . "stage" "validate" "on" "projects" }}
{{- $unchecked := not .Values.argocd.checkPolicies }}
{{ include "guard.webhook" (merge (dict "off" $unchecked "name" "argocd-policies" "failurePolicy" "Ignore" "operations" "CREATE UPDATE" "when" "argocdPolicy"
  "rule" (dict "apiGroups" (list "") "apiVersions" (list "v1") "resources" (list "configmaps"))) $validate) }}
{{ include "guard.webhook" (merge (dict "off" $unchecked "name" "argocd-roles" "failurePolicy" "Ignore" "operations" "CREATE UPDATE" "when" "argocdRoles"
  "rule" (dict "apiGroups" (list "argoproj.io") "resources" (list "appprojects"))) $validate) }}
{{ include "guard.webhook" (merge (dict "name" "argocd-projects" "failurePolicy" (eq .Values.mode "audit" | ternary "Ignore" "Fail")
  "operations" "CREATE UPDATE DELETE" "when" "argocdWritesProject" "off" (empty .Values.argocd.controllers)) $validate) }}
{{- end }}

{{- define "when.argocdPolicy" -}}
request.?name.orValue("") == "argocd-rbac-cm" ? (request.operation == "CREATE" || object.?data != oldObject.?data) :
object.metadata.?labels[?"guard.glowpod.dev/argocd-expectations"].hasValue() && (
  request.operation == "CREATE" || object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData ||
  !oldObject.metadata.?labels[?"guard.glowpod.dev/argocd-expectations"].hasValue()
)
{{- end }}

{{- define "when.argocdRoles" -}}
request.operation == "CREATE" || object.?spec.?roles != oldObject.?spec.?roles
{{- end }}

{{- define "when.argocdWritesProject" -}}
({{ range .Values.argocd.controllers }}request.userInfo.username.matches({{ regexQuoteMeta . | replace "\\*" ".*" | printf "^%s$" | toJson | replace " " "\\x20" }}) || {{ end }}false) &&
(request.operation != "UPDATE" || object.?spec != oldObject.?spec)
{{- end }}
