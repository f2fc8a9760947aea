# `make generate` renders this file from charts/glowpod-guard.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: glowpod-guard-argocd
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, appprojects]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-rbac-cm]
    verbs: [get]
  # The expectation tables are found by label, in whichever namespace Argo CD is installed.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: glowpod-guard-argocd
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: glowpod-guard-argocd}
subjects:
  - {kind: ServiceAccount, name: glowpod-guard, namespace: "glowpod-system"}
