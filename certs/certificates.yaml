# `make generate` renders this file from charts/glowpod-guard.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: glowpod-guard-ca
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  isCA: true
  commonName: glowpod-guard-ca
  duration: 87600h0m0s
  secretName: glowpod-guard-ca
  # A renewed CA keeps its key, so that the certificates that it has signed stay good.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {group: cert-manager.io, kind: Issuer, name: glowpod-guard-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: glowpod-guard
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  dnsNames: ["glowpod-guard.glowpod-system.svc"]
  usages: [digital signature, server auth]
  secretName: "glowpod-guard-tls"
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef:
    group: cert-manager.io
    kind: Issuer
    name: glowpod-guard-ca
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: glowpod-guard-self-signed
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: glowpod-guard-ca
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  ca: {secretName: glowpod-guard-ca}
