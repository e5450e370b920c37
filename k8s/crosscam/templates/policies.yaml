apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name | quote }}
spec:
  # A RayCluster has no scale for maxUnavailable to be reckoned from. This lets one pod of the smallest cluster go.
  minAvailable: {{ add .Values.cpu.minReplicas (ternary .Values.gpu.minReplicas 0 .Values.gpu.enabled) }}
  selector:
    matchLabels:
      {{- include "crosscam.labels" . | nindent 6 }}
      crosscam/part: ray
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name | quote }}
spec:
  podSelector:
    matchLabels: {{- include "crosscam.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "crosscam.labels" . | nindent 14 }}
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/name: kuberay-operator}
      ports: [{port: 8265}, {port: 8000}]
    - from: {{ .Values.networkPolicy.apiClients | default (list (dict "podSelector" dict)) | toJson }}
      ports: [{port: 8000}]
{{- end }}
