# `make generate` renders this file from charts/glowpod-guard.
---
# `kubectl get myprojects` tells a person only of their own bindings, so everyone may ask.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: glowpod-guard-myprojects
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
rules:
  - apiGroups: [access.guard.glowpod.dev]
    resources: [myprojects]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: glowpod-guard-myprojects
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: glowpod-guard-myprojects}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
