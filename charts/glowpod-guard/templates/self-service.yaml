{{- /* In audit mode nothing would keep these groups to their own projects. */}}
{{- if and .Values.selfService.groups (eq .Values.mode "audit") }}
{{- fail "selfService.groups needs mode=enforce: in audit mode they could create namespaces in any project" }}
{{- end }}
{{- with .Values.selfService.groups }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: glowpod-guard-self-service
  labels: {{- include "guard.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: glowpod-guard-self-service
  labels: {{- include "guard.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: glowpod-guard-self-service}
subjects:
  {{- range . }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ toJson . }}}
  {{- end }}
---
# The guard binds this for a project's owners in each of its namespaces. Without this role, as after
# an uninstall, those bindings give nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: glowpod-guard-namespace-owner
  labels: {{- include "guard.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, update, patch, delete]
{{- end }}
