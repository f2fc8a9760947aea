{{- $subjects := list (dict "kind" "ServiceAccount" "name" "glowpod-guard" "namespace" .Release.Namespace) | toJson -}}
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
  # Patching takes the guard's marks off a namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [admin, edit, view]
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
    resourceNames: [glowpod-project-isolation, glowpod-block-cloud-metadata]
    verbs: [patch, delete]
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
{{- if .Values.fill.enabled }}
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
