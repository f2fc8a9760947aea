# `make generate` renders this file from charts/glowpod-guard.
---
apiVersion: v1
kind: Service
metadata:
  name: glowpod-guard
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  selector:
    app.kubernetes.io/name: glowpod-guard
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: metrics
      port: 8080
      targetPort: metrics
