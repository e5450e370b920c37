apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "crosscam.labels" . | nindent 4 }}
data:
  site.yaml: {{ merge (deepCopy .Values.site) (dict "name" .Release.Name) | toYaml | toJson }}
{{- if not .Values.existingSecret }}
{{- if .Values.redis.external }}{{ fail "an external Redis needs existingSecret, with its password" }}{{ end }}
{{- $earlier := (lookup "v1" "Secret" .Release.Namespace .Release.Name).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "crosscam.labels" . | nindent 4 }}
stringData:
  {{- range list "token" "redis-password" }}
  {{ . }}: {{ get $earlier . | b64dec | default (randAlphaNum 40) | quote }}
  {{- end }}
{{- end }}
