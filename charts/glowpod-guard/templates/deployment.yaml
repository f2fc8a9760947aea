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
    {{- /* A second pod on a node could not have its ports. */}}
    rollingUpdate: {{ .Values.hostNetwork | ternary "{maxSurge: 0, maxUnavailable: 1}" "{maxSurge: 1, maxUnavailable: 0}" }}
  template:
    metadata:
      labels: {{- merge (include "guard.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      # Each pod carries its own copy of the ConfigMap's settings. So new ones bring new pods, and
      # if those cannot start, the old ones can still restart.
      annotations: {{- merge (dict "guard.glowpod.dev/config" (index (include (print .Template.BasePath "/config.yaml") . | fromYaml).data "config.yaml")) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: glowpod-guard
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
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
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 50
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels: {{- include "guard.selector" . | nindent 20 }}
        {{- end }}
      # Only preferred: a replica on the same node is better than none.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "guard.selector" . | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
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
            - --host=0.0.0.0
            - --port={{ .Values.ports.https }}
            - --health-port={{ .Values.ports.health }}
            - --metrics-port={{ .Values.ports.metrics }}
            - --shutdown-delay=5s
            - --memory-limit=$(MEMORY_LIMIT)
          env:
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            {{- range $name, $port := .Values.ports }}
            - {name: {{ $name }}, containerPort: {{ $port }}}
            {{- end }}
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
          downwardAPI:
            items:
              - path: config.yaml
                fieldRef: {fieldPath: "metadata.annotations['guard.glowpod.dev/config']"}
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
