{{- define "crosscam.labels" -}}
crosscam/site: {{ .Release.Name | quote }}
{{- end }}

{{- define "crosscam.secret" -}}
{{ .Values.existingSecret | default .Release.Name | quote }}
{{- end }}

{{- define "crosscam.redisAddress" -}}
{{ .Values.redis.external | default (printf "%s-redis:6379" .Release.Name) }}
{{- end }}

{{- define "crosscam.redisPassword" -}}
valueFrom:
  secretKeyRef: {name: {{ include "crosscam.secret" . }}, key: redis-password}
{{- end }}

{{- define "crosscam.podSecurity" -}}
runAsNonRoot: true
runAsUser: 1000
runAsGroup: 1000
fsGroup: 1000
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "crosscam.containerSecurity" -}}
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
{{- end }}

{{/* A Ray pod, from a list of the chart's root and the group's values. KubeRay adds the probes. */}}
{{- define "crosscam.rayPod" -}}
{{- $group := index . 1 }}
{{- with index . 0 -}}
metadata:
  labels:
    {{- include "crosscam.labels" . | nindent 4 }}
    crosscam/part: ray
spec:
  securityContext: {{- include "crosscam.podSecurity" . | nindent 4 }}
  imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
  nodeSelector: {{ toJson ($group.nodeSelector | default dict) }}
  tolerations: {{ toJson ($group.tolerations | default list) }}
  containers:
    - name: ray
      image: {{ $group.image | default (required "set image to a build of deploy/Dockerfile" .Values.image) | quote }}
      securityContext: {{- include "crosscam.containerSecurity" . | nindent 8 }}
      resources: {{ toJson $group.resources }}
      ports:
        - {name: serve, containerPort: 8000}
        {{- if not (hasKey $group "minReplicas") }}
        - {name: gcs-server, containerPort: 6379}
        - {name: dashboard, containerPort: 8265}
        {{- end }}
      {{- with .Values.cameraSecret }}
      envFrom:
        - secretRef: {name: {{ quote . }}}
      {{- end }}
      env:
        - name: CROSSCAM_TOKEN
          valueFrom:
            secretKeyRef: {name: {{ include "crosscam.secret" . }}, key: token}
        - name: CROSSCAM_REDIS_PASSWORD
          {{- include "crosscam.redisPassword" . | nindent 10 }}
        - name: CROSSCAM_REDIS_URL
          value: "redis{{ if .Values.redis.tls }}s{{ end }}://{{ include "crosscam.redisAddress" . }}"
        - {name: CROSSCAM_CACHE, value: /var/cache/crosscam}
      volumeMounts:
        - {name: site, mountPath: /etc/crosscam, readOnly: true}
        - {name: engines, mountPath: /var/cache/crosscam}
  volumes:
    - name: site
      configMap: {name: {{ .Release.Name | quote }}}
    - name: engines
      {{- with .Values.engineCache.claim }}
      persistentVolumeClaim: {claimName: {{ quote . }}}
      {{- else }}
      emptyDir: {}
      {{- end }}
{{- end }}
{{- end }}
