# `make generate` renders this file from charts/glowpod-guard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - guard.glowpod.dev_projects.yaml
