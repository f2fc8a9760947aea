# enforce, or audit: refusals and patches become warnings, and the guard's writes become log lines.
mode: enforce

# The ClusterRoles that a binding labelled guard.glowpod.dev/share=project may name. The guard may
# bind these in any namespace, and also admin, edit and view, which members need.
shareableRoles: [admin, edit, view]

selfService:
  # These groups may create namespaces in the projects that they own, and read any namespace by
  # name. While there is one, every project's owners may change and delete its namespaces.
  groups: []

fill:
  # Write bindings and policies during the request, so that they exist when it returns. This adds an
  # aggregated API, and while one is down no namespace in the cluster finishes deleting.
  # When false, the syncer writes them a moment later; pods still wait for their policies.
  enabled: true

podSecurity:
  # The Pod Security level of a namespace that enters a project without one. A lower level takes
  # `update` on the project. One of privileged, baseline and restricted.
  enforce: baseline

network:
  # Let into every project, whether or not they exist; so is the guard's own namespace.
  # None of them can join a project, and creating one takes platform rights.
  platformNamespaces:
    - kube-system
    - monitoring
    - cnpg-system
    - keda
    - ingress-nginx
    - traefik
    - istio-system
    - gmp-system

  # The cluster's pod ranges, if they are not private, shared (100.64.0.0/10) or link-local, as with
  # public IPv6. A tenant's policy may admit public addresses, but not these.
  podCIDRs: []

  # The policy glowpod-project-isolation.
  isolation:
    enabled: true
    # Addresses let into every project, such as a load balancer's subnet.
    allowFromCIDRs:
      - 169.254.7.127/32 # Istio ambient's health probes

  # The policy glowpod-block-cloud-metadata.
  metadata:
    enabled: true
    blockedCIDRs:
      - 169.254.0.0/16 # link-local: most clouds
      - 168.63.129.16/32 # Azure WireServer
      - 100.100.100.200/32 # Alibaba
      - fd00:ec2::254/128 # AWS
      - fd20:ce::254/128 # Google
      - fd00:c1::a9fe:a9fe/128 # Oracle
    # Ports that stay reachable inside those ranges.
    exceptions:
      # DNS: NodeLocal DNSCache and the clouds' resolvers.
      - {cidrs: [169.254.0.0/16, 168.63.129.16/32], protocols: [UDP, TCP], port: 53}
      # EKS Pod Identity.
      - {cidrs: [169.254.170.23/32, "fd00:ec2::23/128"], protocols: [TCP], port: 80}
      # GKE Workload Identity. Dataplane V2 needs 169.254.169.254/32 on TCP 80 instead.
      - {cidrs: [169.254.169.252/32], protocols: [TCP], port: 988}
      - {cidrs: [169.254.169.252/32], protocols: [TCP], port: 987}

  # The policy glowpod-restrict-metrics-store, which keeps projects from reading each other's metrics.
  metricsStore:
    enabled: true
    namespace: monitoring
    # Only Prometheus, as the API server calls webhooks in this namespace.
    podSelector:
      matchExpressions:
        - {key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent]}
    # Let in beside its own namespace and the guard's.
    allowFromNamespaces: [keda]

  # The policy glowpod-restrict-log-store, which does the same for logs.
  logStore:
    enabled: true
    namespace: logging
    # Empty means all pods.
    podSelector: {}
    # Let in beside its own namespace and the guard's.
    allowFromNamespaces: [monitoring, kube-system]

# More namespaces that can never join a project and that take platform rights to create, beside
# default, kube-*, the guard's own, the platform namespaces, the stores' and those that they let in.
protectedNamespaces: []

service:
  # The port on which the API server reaches the guard.
  port: 443

tls:
  # Required: the PEM certificate of the CA that signed the guard's serving certificate.
  caBundle: ""
