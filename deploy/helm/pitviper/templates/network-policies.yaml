{{- /* (list ROOT ENDING COMPONENT...) */ -}}
{{- define "pitviper.policy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pitviper.metadata" (list (first .) (index . 1) "network") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "pitviper.releaseLabels" (first .) | nindent 6 }}
    {{- with slice . 2 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: {{ toJson . }}}
    {{- end }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $here := list (dict "podSelector" dict) }}
{{- $release := dict "podSelector" (dict "matchLabels" (include "pitviper.releaseLabels" $ | fromYaml)) }}
{{- $clients := concat $here .clients }}
{{- $scrapers := concat $here .scrapers }}
# Nothing comes in, and only names, the store and the release's own pods are reached, unless a policy below adds more.
{{ include "pitviper.policy" (list $ "default") }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{{ toJson $release }}]
    {{- if not $.Values.minio.enabled }}
    - ports: [{port: {{ include "pitviper.s3Endpoint" $ | regexFind "[0-9]+$" | default 443 }}}]
    {{- end }}
    {{- range .extraEgress }}
    - {{ toJson . }}
    {{- end }}
---
{{ include "pitviper.policy" (list $ "api" "api") }}
  policyTypes: [Ingress, Egress]
  ingress:
    - {from: {{ toJson $clients }}, ports: [{port: 50051}]}
    - {from: {{ toJson $scrapers }}, ports: [{port: 9464}]}
  egress:
    - ports:
        {{- range .kubernetesPorts }}
        - port: {{ . }}
        {{- end }}
---
{{ include "pitviper.policy" (list $ "downloads") }}
    matchExpressions:
      - {key: pitviper/downloads, operator: In, values: ["true"]}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
{{- if $.Values.minio.enabled }}
---
{{ include "pitviper.policy" (list $ "minio" "minio") }}
  policyTypes: [Ingress]
  ingress:
    - {from: [{{ toJson $release }}], ports: [{port: 9000}]}
{{- end }}
{{- if $.Values.inference.enabled }}
---
{{ include "pitviper.policy" (list $ "inference" "inference" "cameras") }}
  policyTypes: [Ingress]
  ingress:
    - {from: {{ toJson $clients }}, ports: [{port: 8080}, {port: 50051}]}
    - {from: {{ toJson $scrapers }}, ports: [{port: 8080}, {port: 8002}]}
{{- if or $.Values.inference.delivery $.Values.inference.deliverySecret }}
---
# The receivers' addresses are in a Secret, and an alarm must not be lost to a port that was forgotten here.
{{ include "pitviper.policy" (list $ "delivery" "inference" "cameras") }}
  policyTypes: [Egress]
  egress: [{}]
{{- end }}
{{- if $.Values.inference.cameras }}
---
# Cameras have any address, and RTSP agrees on its ports as it goes.
{{ include "pitviper.policy" (list $ "cameras" "cameras") }}
  policyTypes: [Egress]
  egress: [{}]
{{- end }}
{{- end }}
{{- end }}
{{- end }}
