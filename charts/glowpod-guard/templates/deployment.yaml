{{- if not .Values.external.url }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "guard.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {{- merge (include "guard.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- /* The guard reads its settings once, so new ones need new pods. */}}
      annotations: {{- merge (dict "guard.glowpod.dev/config-checksum" ((include (print .Template.BasePath "/config.yaml") . | fromYaml).data | toJson | sha256sum)) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: glowpod-guard
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- if not (hasKey (.Values.affinity | default dict) "podAntiAffinity") }}
        # Only preferred: a replica on the same node is better than none.
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range $key, $weight := dict "kubernetes.io/hostname" 100 "topology.kubernetes.io/zone" 50 }}
            - weight: {{ $weight }}
              podAffinityTerm:
                topologyKey: {{ $key }}
                labelSelector:
                  matchLabels: {{- include "guard.selector" $ | nindent 20 }}
            {{- end }}
        {{- end }}
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: guard
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config=/etc/glowpod-guard/config/config.yaml
            - --cert-dir=/etc/glowpod-guard/tls
            - --host=$(POD_IP)
            - --port=9443
            - --health-port=8081
            - --metrics-port=8080
            - --shutdown-delay=5s
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            # Near its limit, Go collects garbage sooner.
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - {name: https, containerPort: 9443}
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/glowpod-guard/config, readOnly: true}
            - {name: tls, mountPath: /etc/glowpod-guard/tls, readOnly: true}
      volumes:
        - name: config
          configMap: {name: glowpod-guard}
        - name: tls
          secret: {secretName: {{ quote .Values.tls.secretName }}}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "guard.selector" . | nindent 6 }}
{{- end }}
{{- if hasPrefix "system-" (.Values.priorityClassName | default "") }}
---
# GKE admits a pod of a system priority class only where a quota covers it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: glowpod-guard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
{{- end }}
