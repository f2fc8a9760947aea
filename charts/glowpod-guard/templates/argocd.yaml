{{- if or .Values.argocd.checkPolicies .Values.argocd.controllers }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: glowpod-guard-argocd
  labels: {{- include "guard.labels" . | nindent 4 }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, appprojects]
    verbs: [get, list]
  {{- if .Values.argocd.checkPolicies }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-rbac-cm]
    verbs: [get]
  # The expectation tables are found by label, in whichever namespace Argo CD is installed.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: glowpod-guard-argocd
  labels: {{- include "guard.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: glowpod-guard-argocd}
subjects:
  - {kind: ServiceAccount, name: glowpod-guard, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
