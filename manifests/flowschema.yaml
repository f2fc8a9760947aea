# `make generate` renders this file from charts/glowpod-guard.
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: glowpod-guard
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  priorityLevelConfiguration: {name: glowpod-guard}
  matchingPrecedence: 850
  # So the writes for one project do not queue ahead of another's.
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {namespace: "glowpod-system", name: glowpod-guard}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true, namespaces: ["*"]}
---
# The leader must renew its lease however many of its own writes are waiting.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: glowpod-guard-leader-election
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 210
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {namespace: "glowpod-system", name: glowpod-guard}
      resourceRules:
        - {verbs: [get, update], apiGroups: [coordination.k8s.io], resources: [leases], namespaces: ["glowpod-system"]}
---
# A request holds a seat in the API server while the guard judges and fills it. At the level that
# service accounts share, a flood of such requests would leave no seat for the guard's own.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: glowpod-guard
  labels:
    app.kubernetes.io/name: glowpod-guard
    app.kubernetes.io/instance: glowpod-guard
    app.kubernetes.io/managed-by: kustomize
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 40
    lendablePercent: 25
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 200}
