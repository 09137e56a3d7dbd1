{{- /* Each value is made once: an upgrade reads it back, and an uninstall leaves it with the data that it opens. */ -}}
{{- $wanted := dict }}
{{- if not .Values.auth.existingSecret }}
{{- $_ := set $wanted "token" (dict "token" 48) }}
{{- end }}
{{- if and .Values.minio.enabled (not .Values.s3.existingSecret) }}
{{- $_ := set $wanted "s3" (dict "AWS_ACCESS_KEY_ID" 20 "AWS_SECRET_ACCESS_KEY" 40) }}
{{- end }}
{{- range $ending, $lengths := $wanted }}
{{- $earlier := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" (include "pitviper.name" $) $ending) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "pitviper.metadata" (list $ $ending $ending) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
data:
  {{- range $key, $length := $lengths }}
  {{ $key }}: {{ dig "data" $key (randAlphaNum $length | b64enc) $earlier | quote }}
  {{- end }}
{{- end }}
