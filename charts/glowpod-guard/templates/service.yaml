{{- if not .Values.external.url }}
apiVersion: v1
kind: Service
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  selector: {{- include "guard.selector" . | nindent 4 }}
  ports:
    - name: https
      port: {{ .Values.service.port }}
      targetPort: https
    - name: metrics
      port: 8080
      targetPort: metrics
{{- end }}
