# For kube-apiserver's --audit-policy-file. The first rule that matches decides, so put these before
# your own. The guard's annotations need the level Metadata or higher.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # Every write that the guard judges, and every change that it makes. Request adds the object as sent.
  - level: Request
    verbs: [create, update, patch, delete, deletecollection]
    resources:
      - {group: "", resources: [namespaces, namespaces/status, namespaces/finalize]}
      - {group: rbac.authorization.k8s.io, resources: [rolebindings, clusterrolebindings]}
      - {group: networking.k8s.io, resources: [networkpolicies]}
      - {group: guard.glowpod.dev, resources: [projects]}
  # The barrier's decisions on pods, and whoever switches the guard off.
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
    resources:
      - {group: "", resources: [pods]}
      - {group: admissionregistration.k8s.io}
      - {group: apiregistration.k8s.io, resources: [apiservices]}
