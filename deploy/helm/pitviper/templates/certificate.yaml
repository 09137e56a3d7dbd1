{{- /* It is made once for each set of names. The authority's key is not kept, so that it can sign nothing else. */ -}}
{{- if not (or .Values.tls.secretName .Values.tls.allowPlaintext) }}
{{- $checksum := include "pitviper.tlsChecksum" . | fromYaml }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace (include "pitviper.tlsSecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "pitviper.metadata" (list . "tls" "tls") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    {{- toYaml $checksum | nindent 4 }}
type: kubernetes.io/tls
data:
  {{- if eq (dig "metadata" "annotations" "checksum/tls" "" $earlier) (get $checksum "checksum/tls") }}
  {{- toYaml $earlier.data | nindent 2 }}
  {{- else }}
  {{- $hosts := list "localhost" }}
  {{- $addresses := list "127.0.0.1" }}
  {{- range list "api" "inference" "cameras" }}
  {{- $service := printf "%s-%s" (include "pitviper.name" $) . }}
  {{- $qualified := printf "%s.%s" $service $.Release.Namespace }}
  {{- $hosts = concat $hosts (list $service $qualified (printf "%s.svc" $qualified) (printf "%s.svc.cluster.local" $qualified)) }}
  {{- end }}
  {{- range .Values.tls.extraNames }}
  {{- if regexMatch "^[0-9.]+$|:" . }}
  {{- $addresses = append $addresses . }}
  {{- else }}
  {{- $hosts = append $hosts . }}
  {{- end }}
  {{- end }}
  {{- $authority := genCA (printf "%s authority" (include "pitviper.name" .)) 3650 }}
  {{- $certificate := genSignedCert (include "pitviper.name" .) $addresses $hosts 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
  {{- end }}
{{- end }}
