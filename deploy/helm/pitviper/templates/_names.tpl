{{/* What every object's name begins with. The longest ending, and what controllers add to it, must still fit. */}}
{{- define "pitviper.name" -}}
{{- $name := ternary .Release.Name (printf "%s-pitviper" .Release.Name) (contains "pitviper" .Release.Name) -}}
{{- if gt (len $name) 40 -}}
{{- fail (printf "the release's name makes %q, which is over 40 characters; choose a shorter one" $name) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "pitviper.releaseLabels" -}}
app.kubernetes.io/name: pitviper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* (list ROOT COMPONENT). They select pods, so they must never change. */}}
{{- define "pitviper.labels" -}}
{{ include "pitviper.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* (list ROOT ENDING COMPONENT) */}}
{{- define "pitviper.metadata" -}}
{{- $ := first . -}}
name: {{ include "pitviper.name" $ }}-{{ index . 1 }}
labels:
  {{- include "pitviper.labels" (list $ (last .)) | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
{{- end }}

{{- define "pitviper.tokenSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-token" (include "pitviper.name" .)) }}
{{- end }}

{{/* Empty where the values allow plain text. */}}
{{- define "pitviper.tlsSecret" -}}
{{ .Values.tls.secretName | default (ternary "" (printf "%s-tls" (include "pitviper.name" .)) .Values.tls.allowPlaintext) }}
{{- end }}

{{/* Servers read their certificate once, so their pods carry this too, and restart when it changes. */}}
{{- define "pitviper.tlsChecksum" -}}
checksum/tls: {{ .Values.tls.extraNames | sortAlpha | toJson | sha256sum | quote }}
{{- end }}

{{- define "pitviper.s3Secret" -}}
{{ .Values.s3.existingSecret | default (printf "%s-s3" (include "pitviper.name" .)) }}
{{- end }}

{{/* With its port, which Triton and the network policy need. Empty for AWS. */}}
{{- define "pitviper.s3Endpoint" -}}
{{- $endpoint := trimSuffix "/" .Values.s3.endpoint -}}
{{- if .Values.minio.enabled -}}
http://{{ include "pitviper.name" . }}-minio:9000
{{- else if or (not $endpoint) (regexMatch ":[0-9]+$" $endpoint) -}}
{{ $endpoint }}
{{- else -}}
{{ $endpoint }}:{{ ternary 443 80 (hasPrefix "https" $endpoint) }}
{{- end -}}
{{- end }}

{{- define "pitviper.registry" -}}
s3://{{ .Values.s3.bucket }}/registry
{{- end }}

{{/* Empty where each pod has a cache of its own. */}}
{{- define "pitviper.modelClaim" -}}
{{- with .Values.jobs.modelCache -}}
{{ .existingClaim | default (ternary (printf "%s-models" (include "pitviper.name" $)) "" (ne .storageClass "")) }}
{{- end -}}
{{- end }}

{{- define "pitviper.stateClaim" -}}
{{ .Values.inference.state.existingClaim | default (printf "%s-state" (include "pitviper.name" .)) }}
{{- end }}
