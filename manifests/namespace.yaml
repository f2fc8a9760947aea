# `make generate` renders this file from charts/glowpod-guard.
apiVersion: v1
kind: Namespace
metadata:
  name: glowpod-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
