{{- $audits := eq .Values.mode "audit" }}
{{- $closed := dict "chart" . "failurePolicy" ($audits | ternary "Ignore" "Fail") }}
{{- $labelled := dict "key" "hub.glowpod.dev/project" "operator" "Exists" }}
{{- $marks := dict "chart" . "failurePolicy" "Fail" "off" (not $audits) }}
{{- $fill := dict "chart" . "failurePolicy" "Ignore" "off" (not (include "guard.fills" .)) }}
{{- $open := dict "chart" . "failurePolicy" "Ignore" -}}
# What could add access or open a network fails closed. Revoking fails open.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "guard.webhookMetadata" . | nindent 2 }}
webhooks:
{{ include "guard.webhook" (merge (dict "stage" "mutate" "name" "namespaces" "on" "namespaces" "operations" "CREATE UPDATE" "when" "namespace") $closed) }}
{{ include "guard.webhook" (merge (dict "stage" "mutate" "name" "bindings" "on" "bindings" "operations" "CREATE UPDATE" "when" "mayAddAccess") $closed) }}
{{ include "guard.webhook" (merge (dict "stage" "mutate" "name" "other-bindings" "on" "bindings" "operations" "UPDATE" "when" "addsNoAccess") $open) }}
{{ include "guard.webhook" (merge (dict "stage" "mutate" "name" "other-namespaces" "on" "namespaces" "operations" "CREATE" "when" "plainNamespace") $open) }}
{{ include "guard.webhook" (merge (dict "stage" "mutate" "name" "projects" "on" "projects" "operations" "CREATE UPDATE" "when" "settings") $closed) }}
# For audit mode. A forged mark would take effect on the day that the guard enforces, so these still fail closed.
{{ include "guard.webhook" (merge (dict "stage" "mutate" "name" "stamps" "on" "bindings" "operations" "CREATE UPDATE" "when" "claimsTrust") $marks) }}
{{ include "guard.webhook" (merge (dict "stage" "mutate" "name" "listings" "on" "projects" "operations" "CREATE UPDATE" "when" "claimsListing") $marks) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "guard.webhookMetadata" . | nindent 2 }}
webhooks:
{{ include "guard.webhook" (merge (dict "stage" "validate" "name" "namespaces" "on" "namespaces" "operations" "CREATE UPDATE DELETE" "when" "namespace") $closed) }}
{{ include "guard.webhook" (merge (dict "stage" "validate" "name" "bindings" "on" "bindings" "operations" "CREATE UPDATE" "when" "mayAddAccess") $closed) }}
{{ include "guard.webhook" (merge (dict "stage" "validate" "name" "other-bindings" "on" "bindings" "operations" "UPDATE DELETE" "when" "addsNoAccess") $open) }}
{{ include "guard.webhook" (merge (dict "stage" "validate" "name" "policies" "on" "policies" "operations" "CREATE UPDATE DELETE" "when" "policy") $closed) }}
{{ include "guard.webhook" (merge (dict "stage" "validate" "name" "projects" "on" "projects" "operations" "CREATE UPDATE" "when" "settings") $closed) }}
{{ include "guard.webhook" (merge (dict "stage" "validate" "name" "deleted-projects" "on" "projects" "operations" "DELETE" "when" "dropsNetworkSettings") $open) }}
{{- range list (merge (dict "name" "team-policies" "when" "policyMayOpen") $closed) (merge (dict "name" "closing-policies" "when" "policyOnlyCloses") $open) }}
{{ include "guard.webhook" (merge (dict "stage" "validate" "on" "policies" "operations" "CREATE UPDATE") .) }}
    - name: not-protected
      expression: >-
        !(request.namespace in {{ concat (list "default" "kube-system") (include "guard.protectedNamespaces" $ | fromJsonArray) | uniq | toJson }})
  namespaceSelector: {{- include "guard.namespaceSelector" (list (print .name ".validate") $labelled (dict "key" "hub.glowpod.dev/project" "operator" "NotIn" "values" (list ""))) | nindent 4 }}
  # Cheaper than the condition for the guard's own. A team's with this label goes to policies.validate.
  objectSelector:
    matchExpressions:
      - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [glowpod-guard]}
{{- end }}
{{ include "guard.webhook" (merge (dict "stage" "validate" "name" "other-namespaces" "on" "namespaces" "operations" "CREATE" "when" "plainNamespace") $open) }}
{{- include "argocd.webhooks" . }}
{{ include "guard.webhook" (merge (dict "stage" "barrier" "name" "pods" "on" "pods" "operations" "CREATE" "off" $audits) $closed) }}
  namespaceSelector: {{- include "guard.namespaceSelector" (list "pods.barrier" (dict "key" "guard.glowpod.dev/filling" "operator" "Exists") $labelled) | nindent 4 }}
{{ include "guard.webhook" (merge (dict "stage" "fill" "name" "namespaces" "on" "namespaces" "operations" "CREATE UPDATE DELETE" "when" "projectChanges") $fill) }}
{{ include "guard.webhook" (merge (dict "stage" "fill" "name" "bindings" "on" "bindings" "operations" "CREATE UPDATE DELETE" "when" "grantChanges") $fill) }}
  # Cheaper than the condition, and enough to pass over the guard's own copies.
  objectSelector:
    matchExpressions:
      - {key: guard.glowpod.dev/copy, operator: DoesNotExist}
