# `make generate` renders this file from charts/glowpod-guard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - apiservice.yaml
  - argocd.yaml
  - config.yaml
  - deployment.yaml
  - flowschema.yaml
  - myprojects.yaml
  - namespace.yaml
  - rbac.yaml
  - service.yaml
  - webhooks.yaml
  - ../certs
