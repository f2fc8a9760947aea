{{- if and .Values.networkPolicy.enabled (not .Values.external.url) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "guard.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ .Values.ports.https }}}]
      from:
        # A managed control plane may call through a tunnel that ends here.
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
        {{- range .Values.networkPolicy.apiServerCIDRs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
    - ports: [{port: {{ .Values.ports.health }}}, {port: {{ .Values.ports.metrics }}}]
{{- end }}
