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
      annotations:
        guard.glowpod.dev/config-checksum: 6422376f184ef89d9f399e037bc643f38bd1083d88154fc923473c5fb4b5dc94
    spec:
      serviceAccountName: glowpod-guard
      priorityClassName: "system-cluster-critical"
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        # Only preferred: a replica on the same node is better than none.
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: glowpod-guard
            - weight: 50
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: glowpod-guard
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
            - --host=$(POD_IP)
            - --port=9443
            - --health-port=8081
            - --metrics-port=8080
            - --shutdown-delay=5s
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            # Near its limit, Go collects garbage sooner.
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - {name: https, containerPort: 9443}
            - {name: health, containerPort: 8081}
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
          configMap: {name: glowpod-guard}
        - name: tls
          secret: {secretName: "glowpod-guard-tls"}
