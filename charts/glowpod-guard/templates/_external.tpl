{{/* external.url as JSON: url, host, port, and ip, which says whether the host is an address. */}}
{{- define "guard.external" -}}
{{- $url := lower .Values.external.url | trimSuffix "/" }}
{{- $form := `^https://([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?$` }}
{{- $host := regexReplaceAll $form $url "${1}" }}
{{- $port := regexReplaceAll $form $url "${2}" | default "443" | atoi }}
{{- if or (not (regexMatch $form $url)) (lt $port 1) (gt $port 65535) }}
{{- fail (printf "external.url must be https://HOST or https://HOST:PORT, with no path, not %q" .Values.external.url) }}
{{- end }}
{{- dict "url" (printf "https://%s:%d" $host $port) "host" (trimAll "[]" $host) "port" $port "ip" (regexMatch `^(\[.*|[0-9.]+)$` $host) | toJson }}
{{- end }}

{{- define "guard.servicePort" -}}
{{ if .Values.external.url }}{{ (include "guard.external" . | fromJson).port }}{{ else }}{{ .Values.service.port }}{{ end }}
{{- end }}

{{/* The names in the serving certificate. Wherever the guard runs, the fill is called by the Service's. */}}
{{- define "guard.certificateNames" -}}
{{- $names := list (printf "glowpod-guard.%s.svc" .Release.Namespace) }}
{{- $external := dict }}
{{- if .Values.external.url }}{{ $external = include "guard.external" . | fromJson }}{{ end -}}
dnsNames: {{ append $names ($external.ip | default false | ternary "" $external.host) | compact | toJson }}
{{- if $external.ip }}
ipAddresses: {{ list $external.host | toJson }}
{{- end }}
{{- end }}
