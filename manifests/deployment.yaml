# `make generate` renders this file from charts/glowpod-guard.
---
# GKE admits a pod of a system priority class only where a quota covers it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: glowpod-guard
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: glowpod-guard
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: glowpod-guard
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: glowpod-guard
  namespace: "glowpod-system"
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: glowpod-guard
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: glowpod-guard
        app.kubernetes.io/managed-by: kustomize
        app.kubernetes.io/name: glowpod-guard
      # Each pod carries its own copy of the ConfigMap's settings. So new ones bring new pods, and
      # if those cannot start, the old ones can still restart.
      annotations:
        guard.glowpod.dev/config: |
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
    spec:
      serviceAccountName: glowpod-guard
      priorityClassName: "system-cluster-critical"
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 50
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: glowpod-guard
      # Only preferred: a replica on the same node is better than none.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: glowpod-guard
          matchLabelKeys: [pod-template-hash]
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: guard
          image: "glowpod-guard:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --config=/etc/glowpod-guard/config/config.yaml
            - --cert-dir=/etc/glowpod-guard/tls
            - --host=0.0.0.0
            - --port=9443
            - --health-port=8081
            - --metrics-port=8080
            - --shutdown-delay=5s
            - --memory-limit=$(MEMORY_LIMIT)
          env:
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - {name: health, containerPort: 8081}
            - {name: https, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/glowpod-guard/config, readOnly: true}
            - {name: tls, mountPath: /etc/glowpod-guard/tls, readOnly: true}
      volumes:
        - name: config
          downwardAPI:
            items:
              - path: config.yaml
                fieldRef: {fieldPath: "metadata.annotations['guard.glowpod.dev/config']"}
        - name: tls
          secret: {secretName: "glowpod-guard-tls"}
