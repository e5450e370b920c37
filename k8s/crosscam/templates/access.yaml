{{- if .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .Release.Name | quote }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ required "set ingress.host" .Values.ingress.host | quote }}]
      secretName: {{ required "set ingress.tlsSecret: the token must not travel in the clear" .Values.ingress.tlsSecret | quote }}
  rules:
    - host: {{ .Values.ingress.host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ .Release.Name }}-api, port: {number: 8000}}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name | quote }}
spec:
  selector:
    matchLabels: {{- include "crosscam.labels" . | nindent 6 }}
  endpoints:
    - port: serve
      authorization:
        credentials: {name: {{ include "crosscam.secret" . }}, key: token}
      # Every pod gives the whole site's figures, so queries take their maximum.
      relabelings:
        - {targetLabel: site, replacement: {{ .Release.Name | quote }}}
{{- end }}
