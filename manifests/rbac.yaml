# `make generate` renders this file from charts/glowpod-guard.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: glowpod-guard
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: glowpod-guard
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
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
    resourceNames: ["admin","edit","view"]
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
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: glowpod-guard}
subjects: [{"kind":"ServiceAccount","name":"glowpod-guard","namespace":"glowpod-system"}]
---
# Leader election, and notices between replicas.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: glowpod-guard
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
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
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: glowpod-guard}
subjects: [{"kind":"ServiceAccount","name":"glowpod-guard","namespace":"glowpod-system"}]
---
# Lets the guard recognise the API server's proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: glowpod-guard-authentication-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{"kind":"ServiceAccount","name":"glowpod-guard","namespace":"glowpod-system"}]
