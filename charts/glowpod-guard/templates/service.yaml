apiVersion: v1
kind: Service
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  selector:
    app.kubernetes.io/name: glowpod-guard
  ports:
    - name: https
      port: {{ .Values.service.port }}
      targetPort: 9443
