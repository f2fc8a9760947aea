# `make generate` writes values.schema.json and README.md from this file. A comment that starts with
# two hyphens describes the value below it, and "@schema" adds to what its default implies.

# -- enforce, or audit: refusals and patches become warnings, and the guard's writes become log lines.
mode: enforce # @schema enum:[enforce, audit]

# -- The ClusterRoles that a binding labelled guard.glowpod.dev/share=project may name. The guard may
# bind these in any namespace, and also admin, edit and view, which members need.
shareableRoles: [admin, edit, view]

selfService:
  # -- These groups may create namespaces in the projects that they own, and read any namespace by
  # name. While there is one, every project's owners may change and delete its namespaces.
  groups: [] # @schema item:string

fill:
  # -- Write bindings and policies during the request, so that they exist when it returns. This adds an
  # aggregated API, and while one is down no namespace in the cluster finishes deleting.
  # When false, the syncer writes them a moment later; pods still wait for their policies.
  enabled: true

podSecurity:
  # -- The Pod Security level of a namespace that enters a project without one. A lower level takes
  # `update` on the project. One of privileged, baseline and restricted.
  enforce: baseline # @schema enum:[privileged, baseline, restricted]

network:
  # -- Let into every project, whether or not they exist; so is the guard's own namespace.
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

  # -- The cluster's pod ranges, if they are not private, shared (100.64.0.0/10) or link-local, as with
  # public IPv6. A tenant's policy may admit public addresses, but not these.
  podCIDRs: [] # @schema item:string

  isolation:
    # -- Write the policy glowpod-project-isolation.
    enabled: true
    # -- Addresses let into every project, such as a load balancer's subnet.
    allowFromCIDRs:
      - 169.254.7.127/32 # Istio ambient's health probes

  metadata:
    # -- Write the policy glowpod-block-cloud-metadata.
    enabled: true
    # -- The addresses that it blocks.
    blockedCIDRs:
      - 169.254.0.0/16 # link-local: most clouds
      - 168.63.129.16/32 # Azure WireServer
      - 100.100.100.200/32 # Alibaba
      - fd00:ec2::254/128 # AWS
      - fd20:ce::254/128 # Google
      - fd00:c1::a9fe:a9fe/128 # Oracle
    # -- Ports that stay reachable inside those ranges.
    exceptions:
      # DNS: NodeLocal DNSCache and the clouds' resolvers.
      - {cidrs: [169.254.0.0/16, 168.63.129.16/32], protocols: [UDP, TCP], port: 53}
      # EKS Pod Identity.
      - {cidrs: [169.254.170.23/32, "fd00:ec2::23/128"], protocols: [TCP], port: 80}
      # GKE Workload Identity. Dataplane V2 needs 169.254.169.254/32 on TCP 80 instead.
      - {cidrs: [169.254.169.252/32], protocols: [TCP], port: 988}
      - {cidrs: [169.254.169.252/32], protocols: [TCP], port: 987}

  metricsStore:
    # -- Write the policy glowpod-restrict-metrics-store, which keeps projects from reading each other's metrics.
    enabled: true
    # -- Where the metrics are kept.
    namespace: monitoring
    # -- Only Prometheus, as the API server calls webhooks in this namespace.
    podSelector: # @schema skipProperties; additionalProperties:true
      matchExpressions:
        - {key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent]}
    # -- Let in beside its own namespace and the guard's.
    allowFromNamespaces: [keda]

  logStore:
    # -- Write the policy glowpod-restrict-log-store, which keeps projects from reading each other's logs.
    enabled: true
    # -- Where the logs are kept.
    namespace: logging
    # -- Empty means all pods.
    podSelector: {} # @schema additionalProperties:true
    # -- Let in beside its own namespace and the guard's.
    allowFromNamespaces: [monitoring, kube-system]

# -- More namespaces that can never join a project and that take platform rights to create, beside
# default, kube-*, the guard's own, the platform namespaces, the stores' and those that they let in.
protectedNamespaces: [] # @schema item:string

image:
  # -- The guard's image. None is published, so build one and name it here.
  repository: glowpod-guard # @schema minLength:1
  # -- Empty means the chart's appVersion. One that is all digits takes quotes, or `--set-string`.
  tag: ""
  # -- Such as `sha256:…`. It pins the image, whatever the tag.
  digest: "" # @schema pattern:^(sha256:[0-9a-f]{64})?$
  # -- Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent # @schema enum:[Always, IfNotPresent, Never]
  # -- The names of Secrets in the guard's namespace.
  pullSecrets: [] # @schema item:string

# -- Every replica serves the webhooks, and one of them syncs. With one, a node's drain is an outage.
replicas: 2 # @schema minimum:1

# -- Each replica's. There is no CPU limit, as throttling would slow the requests that it admits.
# Memory grows with the cluster: see Sizing in docs/operations.md.
resources: # @schema skipProperties; patternProperties:{"^(requests|limits)$": {type: object, additionalProperties: true}}
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# -- Keeps the guard from being preempted by the pods that it admits. Empty means none.
priorityClassName: system-cluster-critical

# -- Node labels that the pods require.
nodeSelector: # @schema skipProperties; additionalProperties:{type: string}
  kubernetes.io/os: linux

# -- The pods' tolerations.
tolerations: [] # @schema item:object; itemProperties:{key: {type: string}, operator: {type: string}, value: {type: string}, effect: {type: string}, tolerationSeconds: {type: integer}}

# -- The pods' affinity. A `podAntiAffinity` replaces the chart's, which prefers other zones.
affinity: {} # @schema patternProperties:{"^(node|pod|podAnti)Affinity$": {type: object, additionalProperties: true}}

# -- More labels for the pods.
podLabels: {} # @schema additionalProperties:{type: string}

# -- More annotations for the pods.
podAnnotations: {} # @schema additionalProperties:{type: string}

argocd:
  # -- Refuse an argocd-rbac-cm or AppProject role that is invalid, or that breaks an expectation table.
  # To find the tables, the guard may list ConfigMaps in every namespace.
  checkPolicies: true
  # -- What an Argo CD in this cluster calls it, if a Secret gives it another name.
  clusterName: in-cluster
  # -- The deputy rule: these users have only the rights of the AppProject that they write for.
  # The one wildcard is *. An empty list switches the rule off.
  controllers:
    - system:serviceaccount:*:*argocd*application-controller
    - system:serviceaccount:*:argocd-manager
  # -- Globs for Applications that cannot be read here, as when Argo CD runs in another cluster, and
  # that keep all of the controller's rights. NAMESPACE_NAME names one outside Argo CD's namespace.
  trustedApplications: [] # @schema item:string
  # -- The labels that may name an object's Application, beside the tracking annotation. Add your
  # application.instanceLabelKey if Argo CD tracks by label.
  trackingLabels:
    - app.kubernetes.io/instance
    - argocd.argoproj.io/instance

# -- Use the nodes' network, where the control plane cannot reach pods, as on EKS with an overlay
# plugin. Each replica then needs a node of its own, and the namespace the Pod Security level privileged.
hostNetwork: false

ports:
  # -- Where a pod serves the webhooks and the aggregated API.
  https: 9443 # @schema minimum:1024; maximum:65535
  # -- Where it serves its probes.
  health: 8081 # @schema minimum:1024; maximum:65535
  # -- Where it serves its metrics.
  metrics: 8080 # @schema minimum:1024; maximum:65535

networkPolicy:
  # -- Let only kube-system and `apiServerCIDRs` call the webhooks. Otherwise any pod can, which can
  # cause no write but can load the guard. A policy that shuts the API server out is an outage.
  enabled: false
  # -- The addresses from which the control plane's calls arrive.
  apiServerCIDRs: [] # @schema item:string

service:
  # -- The Service's port, on which the API server reaches the guard.
  port: 443 # @schema minimum:1; maximum:65535

external:
  # -- Where the API server reaches a guard that runs outside the cluster, as `https://HOST:PORT`. The
  # chart then has no Deployment. See docs/external.md.
  url: ""
  # -- That guard's IP addresses, for an API server with `--enable-aggregator-routing`.
  addresses: [] # @schema item:string

tls:
  # Without this or caBundle, cert-manager issues the serving certificate from a CA of the chart's own.
  issuerRef:
    # -- A cert-manager issuer to use in place of the chart's own CA. It must put `ca.crt` into the
    # Secret, as CA and Vault issuers do and ACME ones do not.
    name: ""
    # -- Issuer, ClusterIssuer, or an external issuer's kind.
    kind: Issuer # @schema minLength:1
    # -- The API group of that kind.
    group: cert-manager.io # @schema minLength:1
  # -- To do without cert-manager: the PEM certificate of the CA that signed the one in `tls.secretName`.
  caBundle: ""
  # -- The Secret with `tls.crt` and `tls.key` for `glowpod-guard.<namespace>.svc`. cert-manager writes
  # it, unless `tls.caBundle` is set.
  secretName: glowpod-guard-tls # @schema minLength:1

monitoring:
  serviceMonitor:
    # -- Add a ServiceMonitor, for the Prometheus Operator.
    enabled: false
  alerts:
    # -- Add the alert rules as a PrometheusRule.
    enabled: false
  dashboard:
    # -- Add the dashboard as a ConfigMap labelled `grafana_dashboard=1`, for Grafana's sidecar.
    enabled: false
  # -- Labels for those three, such as the `release` by which a Prometheus selects them.
  labels: {} # @schema additionalProperties:{type: string}
