{{- if .Values.inference.enabled }}
{{- $inference := .Values.inference }}
{{- $cameraPod := not (empty (or $inference.cameras $inference.cameraPod)) }}
{{- if and $cameraPod (not $inference.state.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "pitviper.metadata" (list . "state" "cameras") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $inference.state.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ $inference.state.storage }}}
{{- end }}
{{- range $component := ternary (list "inference" "cameras") (list "inference") $cameraPod }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pitviper.metadata" (list $ $component $component) | nindent 2 }}
data:
  serve.yaml: |
    {{- include "pitviper.serveConfig" (list $ $component) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "pitviper.metadata" (list $ $component $component) | nindent 2 }}
spec:
  type: {{ $inference.serviceType }}
  # A stream is one call, and stays on its replica by itself. This keeps a client's page and events there as well.
  sessionAffinity: ClientIP
  selector:
    {{- include "pitviper.labels" (list $ $component) | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http, appProtocol: {{ if include "pitviper.tlsSecret" $ }}https{{ else }}http{{ end }}}
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ if include "pitviper.tlsSecret" $ }}https{{ else }}kubernetes.io/h2c{{ end }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pitviper.metadata" (list $ $component $component) | nindent 2 }}
spec:
  {{- if eq $component "cameras" }}
  # Two at once would raise every alarm twice, and a state folder admits one service.
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  {{- if not $inference.autoscaling.enabled }}
  replicas: {{ $inference.replicas }}
  {{- end }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "pitviper.labels" (list $ $component) | nindent 6 }}
  template:
    {{- include "pitviper.servingPod" (list $ $component) | nindent 4 }}
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "pitviper.metadata" (list . "inference" "inference") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pitviper.labels" (list . "inference") | nindent 6 }}
{{- with $inference.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "pitviper.metadata" (list $ "inference" "inference") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "pitviper.name" $ }}-inference}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: ContainerResource
      containerResource:
        container: inference
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .cpuPercent }}}
    {{- with .streamsPerReplica }}
    - type: Pods
      pods:
        metric: {name: pitviper_serve_streams}
        target: {type: AverageValue, averageValue: {{ quote . }}}
    {{- end }}
  behavior:
    # A new replica gets only new streams, so the load on the old ones is no reason to add several.
    scaleUp:
      policies: [{type: Pods, value: 1, periodSeconds: 60}]
    # Removing a replica ends its streams and their tracks.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies: [{type: Pods, value: 1, periodSeconds: 600}]
{{- end }}
{{- end }}
{{- end }}
