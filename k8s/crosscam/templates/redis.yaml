{{- if not .Values.redis.external }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-redis
spec:
  selector:
    {{- include "crosscam.labels" . | nindent 4 }}
    crosscam/part: redis
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-redis
  labels: {{- include "crosscam.labels" . | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-redis
  selector:
    matchLabels:
      {{- include "crosscam.labels" . | nindent 6 }}
      crosscam/part: redis
  template:
    metadata:
      labels:
        {{- include "crosscam.labels" . | nindent 8 }}
        crosscam/part: redis
    spec:
      automountServiceAccountToken: false
      securityContext: {{- include "crosscam.podSecurity" . | nindent 8 }}
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          command: [redis-server, --dir, /data, --save, "", --appendonly, "yes", --appendfsync, always]
          args: [--maxmemory, {{ .Values.redis.maxmemory | quote }}, --requirepass, $(REDISCLI_AUTH)]
          env:
            - name: REDISCLI_AUTH
              {{- include "crosscam.redisPassword" . | nindent 14 }}
          securityContext: {{- include "crosscam.containerSecurity" . | nindent 12 }}
          resources: {{ toJson .Values.redis.resources }}
          readinessProbe:
            exec: {command: [sh, -c, redis-cli ping | grep -q PONG]}
            periodSeconds: 2
          livenessProbe:
            tcpSocket: {port: 6379}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.redis.storage | quote }}}
{{- end }}
