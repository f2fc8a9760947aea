{{- if or (has "cluster-admin" (.Values.shareableRoles | default list)) (has "*" (.Values.shareableRoles | default list)) }}
{{- fail "shareableRoles must not hold cluster-admin or *: the guard could then bind it in any namespace" }}
{{- end }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" "glowpod-guard" "namespace" .Release.Namespace) | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: glowpod-guard
  labels: {{- include "guard.labels" . | nindent 4 }}
rules:
  # It creates and labels a Project's environments, and takes its own marks off a namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: {{ concat (list "admin" "edit" "view") (.Values.shareableRoles | default list) (empty .Values.selfService.groups | ternary list (list "glowpod-guard-namespace-owner")) | uniq | toJson }}
    verbs: [bind]
  # These two answer whether a person could have made a binding themselves.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles, clusterrolebindings]
    verbs: [get, list, watch]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: {{ include "guard.policyNames" . }}
    verbs: [patch, delete]
  # Cilium's policy type is used wherever it is served, now or later.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [ciliumnetworkpolicies.cilium.io]
    verbs: [list, watch]
  - apiGroups: [cilium.io]
    resources: [ciliumnetworkpolicies]
    verbs: [get, list, watch, create]
  - apiGroups: [cilium.io]
    resources: [ciliumnetworkpolicies]
    resourceNames: [glowpod-allow-cluster-entities]
    verbs: [patch, delete]
  - apiGroups: [guard.glowpod.dev]
    resources: [projects]
    verbs: [get, list, watch]
  - apiGroups: [guard.glowpod.dev]
    resources: [projects/status]
    verbs: [update]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: glowpod-guard
  labels: {{- include "guard.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: glowpod-guard}
subjects: {{ $subjects }}
---
# Leader election, and notices between replicas.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: glowpod-guard}
subjects: {{ $subjects }}
{{- if include "guard.fills" . }}
---
# Lets the guard recognise the API server's proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: glowpod-guard-authentication-reader
  namespace: kube-system
  labels: {{- include "guard.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{ $subjects }}
{{- end }}
