{{- /*
Values that the schema lets by, and that would fail only half way through an upgrade, or in a pod.
lookup finds nothing when there is no cluster to ask, as in `helm template`.
*/}}
{{- if and (eq .Release.Namespace "default") (lookup "v1" "Namespace" "" "default") }}
{{- fail "the guard needs a namespace of its own, as whoever can run a pod in it can act as the guard: pass -n glowpod-system --create-namespace" }}
{{- end }}
{{- if regexMatch "[:@][^/]*$" .Values.image.repository }}
{{- fail "image.repository must have no tag or digest: those go into image.tag and image.digest" }}
{{- end }}
{{- if eq (int .Values.service.port) 8080 }}
{{- fail "service.port must not be 8080, which is the Service's port for metrics" }}
{{- end }}
{{- if ne (len (values .Values.ports | uniq)) 3 }}
{{- fail "ports.https, ports.health and ports.metrics must differ" }}
{{- end }}
{{- if and (not .Values.tls.issuerRef.name) (ne .Values.tls.issuerRef.kind "Issuer") }}
{{- fail "tls.issuerRef.kind needs tls.issuerRef.name" }}
{{- end }}
{{- if and (eq .Values.tls.secretName "glowpod-guard-ca") (not .Values.tls.caBundle) }}
{{- fail "tls.secretName must not be glowpod-guard-ca, which holds the chart's CA" }}
{{- end }}
{{- if and .Values.hostNetwork .Values.networkPolicy.enabled }}
{{- fail "networkPolicy.enabled has no effect with hostNetwork: use the nodes' firewall" }}
{{- end }}
{{- $network := .Values.network }}
{{- range $value, $cidrs := dict "network.podCIDRs" $network.podCIDRs "network.isolation.allowFromCIDRs" $network.isolation.allowFromCIDRs
  "network.metadata.blockedCIDRs" $network.metadata.blockedCIDRs "networkPolicy.apiServerCIDRs" .Values.networkPolicy.apiServerCIDRs }}
{{- range $i, $cidr := $cidrs }}
{{- if not (regexMatch "^([0-9]{1,3}([.][0-9]{1,3}){3}|[0-9a-fA-F]*:[0-9a-fA-F:]+)/[0-9]{1,3}$" $cidr) }}
{{- fail (printf "%s[%d]: Invalid value: %q: must be a CIDR, such as 10.8.0.0/24" $value $i $cidr) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $value, $names := dict "network.platformNamespaces" $network.platformNamespaces "protectedNamespaces" .Values.protectedNamespaces
  "network.metricsStore.allowFromNamespaces" $network.metricsStore.allowFromNamespaces "network.logStore.allowFromNamespaces" $network.logStore.allowFromNamespaces }}
{{- range $i, $name := $names }}
{{- if not (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" $name) }}
{{- fail (printf "%s[%d]: Invalid value: %q: must be a namespace's name" $value $i $name) }}
{{- end }}
{{- end }}
{{- end }}
