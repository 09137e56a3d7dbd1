{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.dashboards }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pitviper.metadata" (list . "dashboards" "monitoring") | nindent 2 }}
    {{- range $key, $value := $monitoring.dashboardLabels }}
    {{ $key }}: {{ quote $value }}
    {{- end }}
data:
  {{- /* Grafana's sidecar puts every dashboard of the cluster into one folder, by these names. */}}
  {{- range $path, $_ := .Files.Glob "monitoring/*.json" }}
  pitviper-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}

{{- define "pitviper.operatorMetadata" -}}
{{ include "pitviper.metadata" (append . "monitoring") }}
  {{- range $key, $value := (first .).Values.monitoring.prometheusLabels }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
{{- end }}

{{- if and $monitoring.prometheus (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "pitviper.operatorMetadata" (list . "alerts") | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "pitviper.operatorMetadata" (list . "api") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "pitviper.labels" (list . "api") | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- if .Values.inference.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "pitviper.operatorMetadata" (list . "inference") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "pitviper.releaseLabels" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [inference, cameras]}
  podMetricsEndpoints:
    - port: http
      authorization:
        credentials: {name: {{ include "pitviper.tokenSecret" . }}, key: token}
      {{- with include "pitviper.tlsSecret" . }}
      scheme: https
      tlsConfig:
        serverName: {{ include "pitviper.name" $ }}-inference
        ca: {secret: {name: {{ quote . }}, key: ca.crt}}
      {{- end }}
    {{- if .Values.triton.enabled }}
    - port: triton-metrics
    {{- end }}
{{- end }}
{{- else if $monitoring.prometheus }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pitviper.metadata" (list . "alerts" "monitoring") | nindent 2 }}
data:
  alerts.yaml: {{ .Files.Get "monitoring/alerts.yaml" | toJson }}
{{- end }}
