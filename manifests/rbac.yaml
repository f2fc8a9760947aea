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
    resourceNames: ["glowpod-project-isolation","glowpod-restrict-metrics-store","glowpod-restrict-log-store","glowpod-block-cloud-metadata","glowpod-block-cloud-metadata-1","glowpod-block-cloud-metadata-2","glowpod-block-cloud-metadata-3","glowpod-block-cloud-metadata-4","glowpod-block-cloud-metadata-5","glowpod-block-cloud-metadata-6","glowpod-block-cloud-metadata-7","glowpod-block-cloud-metadata-8","glowpod-block-cloud-metadata-9","glowpod-block-cloud-metadata-10","glowpod-block-cloud-metadata-11","glowpod-block-cloud-metadata-12","glowpod-block-cloud-metadata-13","glowpod-block-cloud-metadata-14","glowpod-block-cloud-metadata-15","glowpod-block-cloud-metadata-16","glowpod-block-cloud-metadata-17","glowpod-block-cloud-metadata-18","glowpod-block-cloud-metadata-19","glowpod-block-cloud-metadata-20","glowpod-block-cloud-metadata-21","glowpod-block-cloud-metadata-22","glowpod-block-cloud-metadata-23","glowpod-block-cloud-metadata-24","glowpod-block-cloud-metadata-25","glowpod-block-cloud-metadata-26","glowpod-block-cloud-metadata-27","glowpod-block-cloud-metadata-28","glowpod-block-cloud-metadata-29","glowpod-block-cloud-metadata-30","glowpod-block-cloud-metadata-31","glowpod-block-cloud-metadata-32","glowpod-block-cloud-metadata-33","glowpod-block-cloud-metadata-34","glowpod-block-cloud-metadata-35","glowpod-block-cloud-metadata-36","glowpod-block-cloud-metadata-37","glowpod-block-cloud-metadata-38","glowpod-block-cloud-metadata-39","glowpod-block-cloud-metadata-40","glowpod-block-cloud-metadata-41","glowpod-block-cloud-metadata-42","glowpod-block-cloud-metadata-43","glowpod-block-cloud-metadata-44","glowpod-block-cloud-metadata-45","glowpod-block-cloud-metadata-46","glowpod-block-cloud-metadata-47","glowpod-block-cloud-metadata-48","glowpod-block-cloud-metadata-49","glowpod-block-cloud-metadata-50","glowpod-block-cloud-metadata-51","glowpod-block-cloud-metadata-52","glowpod-block-cloud-metadata-53","glowpod-block-cloud-metadata-54","glowpod-block-cloud-metadata-55","glowpod-block-cloud-metadata-56","glowpod-block-cloud-metadata-57","glowpod-block-cloud-metadata-58","glowpod-block-cloud-metadata-59","glowpod-block-cloud-metadata-60","glowpod-block-cloud-metadata-61","glowpod-block-cloud-metadata-62","glowpod-block-cloud-metadata-63","glowpod-block-cloud-metadata-64","glowpod-block-cloud-metadata-65","glowpod-block-cloud-metadata-66","glowpod-block-cloud-metadata-67","glowpod-block-cloud-metadata-68","glowpod-block-cloud-metadata-69","glowpod-block-cloud-metadata-70","glowpod-block-cloud-metadata-71","glowpod-block-cloud-metadata-72","glowpod-block-cloud-metadata-73","glowpod-block-cloud-metadata-74","glowpod-block-cloud-metadata-75","glowpod-block-cloud-metadata-76","glowpod-block-cloud-metadata-77","glowpod-block-cloud-metadata-78","glowpod-block-cloud-metadata-79","glowpod-block-cloud-metadata-80","glowpod-block-cloud-metadata-81","glowpod-block-cloud-metadata-82","glowpod-block-cloud-metadata-83","glowpod-block-cloud-metadata-84","glowpod-block-cloud-metadata-85","glowpod-block-cloud-metadata-86","glowpod-block-cloud-metadata-87","glowpod-block-cloud-metadata-88","glowpod-block-cloud-metadata-89","glowpod-block-cloud-metadata-90","glowpod-block-cloud-metadata-91","glowpod-block-cloud-metadata-92","glowpod-block-cloud-metadata-93","glowpod-block-cloud-metadata-94","glowpod-block-cloud-metadata-95","glowpod-block-cloud-metadata-96","glowpod-block-cloud-metadata-97","glowpod-block-cloud-metadata-98","glowpod-block-cloud-metadata-99","glowpod-block-cloud-metadata-100","glowpod-block-cloud-metadata-101","glowpod-block-cloud-metadata-102","glowpod-block-cloud-metadata-103","glowpod-block-cloud-metadata-104","glowpod-block-cloud-metadata-105","glowpod-block-cloud-metadata-106","glowpod-block-cloud-metadata-107","glowpod-block-cloud-metadata-108","glowpod-block-cloud-metadata-109","glowpod-block-cloud-metadata-110","glowpod-block-cloud-metadata-111","glowpod-block-cloud-metadata-112","glowpod-block-cloud-metadata-113","glowpod-block-cloud-metadata-114","glowpod-block-cloud-metadata-115","glowpod-block-cloud-metadata-116","glowpod-block-cloud-metadata-117","glowpod-block-cloud-metadata-118","glowpod-block-cloud-metadata-119","glowpod-block-cloud-metadata-120","glowpod-block-cloud-metadata-121","glowpod-block-cloud-metadata-122","glowpod-block-cloud-metadata-123","glowpod-block-cloud-metadata-124","glowpod-block-cloud-metadata-125","glowpod-block-cloud-metadata-126","glowpod-block-cloud-metadata-127","glowpod-block-cloud-metadata-128"]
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
