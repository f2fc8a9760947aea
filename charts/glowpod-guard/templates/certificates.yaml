{{- with .Values.tls.caBundle }}
{{- if $.Values.tls.issuerRef.name }}
{{- fail "tls.caBundle does without cert-manager, and tls.issuerRef.name names one of its issuers: set only one" }}
{{- else if contains "PRIVATE KEY" . }}
{{- fail "tls.caBundle holds a private key, which the chart would publish: pass only the CA's certificate" }}
{{- else if not (contains "-----BEGIN CERTIFICATE-----" .) }}
{{- fail "tls.caBundle must be PEM text, not base64 or a path: pass --set-file tls.caBundle=ca.crt" }}
{{- end }}
{{- else }}
{{- /* lookup finds nothing when there is no cluster to ask, as in `helm template`. */}}
{{- if and (not (.Capabilities.APIVersions.Has "cert-manager.io/v1")) (lookup "v1" "Namespace" "" "kube-system") }}
{{- fail "this cluster has no cert-manager: install it first, or bring a certificate with tls.caBundle and tls.secretName" }}
{{- end }}
{{- if not .Values.tls.issuerRef.name }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: glowpod-guard-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: glowpod-guard-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: glowpod-guard-ca
  duration: 87600h0m0s
  secretName: glowpod-guard-ca
  # A renewed CA keeps its key, so that the certificates that it has signed stay good.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {group: cert-manager.io, kind: Issuer, name: glowpod-guard-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: glowpod-guard-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  ca: {secretName: glowpod-guard-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  {{- include "guard.certificateNames" . | nindent 2 }}
  usages: [digital signature, server auth]
  secretName: {{ .Values.tls.secretName | quote }}
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{- empty .Values.tls.issuerRef.name | ternary (dict "group" "cert-manager.io" "kind" "Issuer" "name" "glowpod-guard-ca") .Values.tls.issuerRef | toYaml | nindent 4 }}
{{- end }}
