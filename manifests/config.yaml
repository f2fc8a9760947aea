# `make generate` renders this file from charts/glowpod-guard.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: glowpod-guard
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
data:
  config.yaml: |
    argocd:
      checkPolicies: true
      clusterName: in-cluster
      controllers:
      - system:serviceaccount:*:*argocd*application-controller
      - system:serviceaccount:*:argocd-manager
      trackingLabels:
      - app.kubernetes.io/instance
      - argocd.argoproj.io/instance
      trustedApplications: []
    fill:
      enabled: true
    mode: enforce
    namespace: glowpod-system
    network:
      isolation:
        allowFromCIDRs:
        - 169.254.7.127/32
        enabled: true
      logStore:
        allowFromNamespaces:
        - monitoring
        - kube-system
        enabled: true
        namespace: logging
        podSelector: {}
      metadata:
        blockedCIDRs:
        - 169.254.0.0/16
        - 168.63.129.16/32
        - 100.100.100.200/32
        - fd00:ec2::254/128
        - fd20:ce::254/128
        - fd00:c1::a9fe:a9fe/128
        enabled: true
        exceptions:
        - cidrs:
          - 169.254.0.0/16
          - 168.63.129.16/32
          port: 53
          protocols:
          - UDP
          - TCP
        - cidrs:
          - 169.254.170.23/32
          - fd00:ec2::23/128
          port: 80
          protocols:
          - TCP
        - cidrs:
          - 169.254.169.252/32
          port: 988
          protocols:
          - TCP
        - cidrs:
          - 169.254.169.252/32
          port: 987
          protocols:
          - TCP
      metricsStore:
        allowFromNamespaces:
        - keda
        enabled: true
        namespace: monitoring
        podSelector:
          matchExpressions:
          - key: app.kubernetes.io/name
            operator: In
            values:
            - prometheus
            - prometheus-agent
      platformNamespaces:
      - kube-system
      - monitoring
      - cnpg-system
      - keda
      - ingress-nginx
      - traefik
      - istio-system
      - gmp-system
      - glowpod-system
      podCIDRs: []
    podSecurity:
      enforce: baseline
    protectedNamespaces:
    - kube-system
    - monitoring
    - cnpg-system
    - keda
    - ingress-nginx
    - traefik
    - istio-system
    - gmp-system
    - glowpod-system
    - logging
    selfService:
      groups: []
    serviceAccount: glowpod-guard
    shareableRoles:
    - admin
    - edit
    - view
