apiVersion: v1
kind: ConfigMap
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- $network := set (deepCopy .Values.network) "platformNamespaces" (include "guard.platformNamespaces" . | fromJsonArray) }}
    {{- dict
      "namespace" .Release.Namespace
      "serviceAccount" "glowpod-guard"
      "protectedNamespaces" (include "guard.protectedNamespaces" . | fromJsonArray)
      "mode" .Values.mode
      "argocd" .Values.argocd
      "shareableRoles" .Values.shareableRoles
      "selfService" .Values.selfService
      "fill" (eq .Values.mode "audit" | ternary (dict "enabled" false) .Values.fill)
      "podSecurity" .Values.podSecurity
      "network" $network
      | toYaml | nindent 4 }}
