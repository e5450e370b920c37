{{- $options := merge (dict "site" "/etc/crosscam/site.yaml") .Values.options }}
{{- $groups := dict "cpu" .Values.cpu }}
{{- if .Values.gpu.enabled }}
{{- $_ := required "set gpu.image to a build of deploy/Dockerfile.gpu" .Values.gpu.image }}
{{- $_ = set $options "gpu_share" .Values.gpu.share }}
{{- $_ = set $groups "gpu" .Values.gpu }}
{{- end }}
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "crosscam.labels" . | nindent 4 }}
spec:
  serveService:
    metadata:
      name: {{ .Release.Name }}-api
      labels: {{- include "crosscam.labels" . | nindent 8 }}
    spec:
      type: ClusterIP
  serveConfigV2: |
    logging_config: {log_level: ERROR, enable_access_log: false}
    applications:
      - name: crosscam
        route_prefix: /
        import_path: crosscam.runtime.live.deployments:application
        args: {{ toJson $options }}
  rayClusterConfig:
    rayVersion: {{ .Values.rayVersion | quote }}
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions:
      securityContext: {{- include "crosscam.containerSecurity" . | nindent 8 }}
    gcsFaultToleranceOptions:
      redisAddress: "{{ if .Values.redis.tls }}rediss://{{ end }}{{ include "crosscam.redisAddress" . }}"
      redisPassword: {{- include "crosscam.redisPassword" . | nindent 8 }}
    headGroupSpec:
      # No replica runs on the head, so cameras are watched while it restarts.
      rayStartParams: {num-cpus: "0"}
      template: {{- include "crosscam.rayPod" (list . .Values.head) | nindent 8 }}
    workerGroupSpecs:
      {{- range $name, $group := $groups }}
      - groupName: {{ $name }}
        replicas: {{ $group.minReplicas }}
        minReplicas: {{ $group.minReplicas }}
        maxReplicas: {{ $group.maxReplicas }}
        rayStartParams: {}
        template: {{- include "crosscam.rayPod" (list $ $group) | nindent 10 }}
      {{- end }}
