# `make generate` renders this file from charts/glowpod-guard.
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.access.guard.glowpod.dev
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
  annotations:
    cert-manager.io/inject-ca-from: glowpod-system/glowpod-guard
spec:
  group: access.guard.glowpod.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    namespace: "glowpod-system"
    name: glowpod-guard
    port: 443
