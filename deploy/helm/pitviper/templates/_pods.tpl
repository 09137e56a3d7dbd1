{{/* (list ROOT POOL): what all pods share, and where this one runs. It meets the "restricted" Pod Security Standard. */}}
{{- define "pitviper.pod" -}}
{{- $ := first . -}}
{{- $pool := get $.Values.pools (last .) -}}
{{- if not $pool -}}
{{- fail (printf "there is no pool %q; add it under `pools`, or choose from: %s" (last .) (keys $.Values.pools | sortAlpha | join ", ")) -}}
{{- end -}}
automountServiceAccountToken: false
{{- /* A Service named pitviper-api would set PITVIPER_API_PORT, which is also one of the server's settings. */}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- if $pool.label }}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: {{ quote $pool.label }}, operator: In, values: {{ toJson $pool.values }}}
{{- end }}
{{- with $pool.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with $pool.runtimeClassName }}
runtimeClassName: {{ quote . }}
{{- end }}
{{- end }}

{{/* (list SIZE GPUS), where SIZE has cpu, memory and disk. */}}
{{- define "pitviper.limits" -}}
{{- $size := first . -}}
{{- $limits := dict "memory" $size.memory "ephemeral-storage" $size.disk -}}
{{- if last . }}{{ $_ := set $limits "nvidia.com/gpu" (toString (last .)) }}{{ end -}}
resources:
  requests: {{ merge (dict "cpu" (toString $size.cpu)) $limits | toJson }}
  limits: {{ toJson $limits }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* (list ROOT NAME) */}}
{{- define "pitviper.image" -}}
{{- $ := first . -}}
{{- $registry := required "set image.registry to where `make images` pushed" $.Values.image.registry -}}
image: {{ trimSuffix "/" $registry }}/pitviper-{{ last . }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
{{- end }}

{{- define "pitviper.s3Keys" -}}
{{- if not .Values.s3.iam }}
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
- name: {{ . }}
  valueFrom: {secretKeyRef: {name: {{ include "pitviper.s3Secret" $ }}, key: {{ . }}}}
{{- end }}
{{- end }}
{{- end }}

{{/* The variables, mounts and volumes of every container that runs Pitviper: scratch space and the store. */}}
{{- define "pitviper.env" -}}
- {name: HOME, value: /tmp}
- {name: TMPDIR, value: /tmp}
- {name: PITVIPER_CACHE, value: /tmp}
- {name: AWS_REGION, value: {{ quote .Values.s3.region }}}
{{- with include "pitviper.s3Endpoint" . }}
- {name: PITVIPER_S3_ENDPOINT, value: {{ quote . }}}
{{- end }}
{{- if .Values.s3.caSecret }}
- {name: PITVIPER_S3_CA, value: /etc/pitviper/s3/ca.crt}
{{- end }}
{{- if .Values.s3.iam }}
- {name: PITVIPER_S3_IAM, value: "1"}
{{- end }}
{{- include "pitviper.s3Keys" . }}
{{- /* Libraries would start a thread for each of the node's cores. */}}
- name: OMP_NUM_THREADS
  valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
- {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
{{- end }}

{{- define "pitviper.mounts" -}}
- {name: scratch, mountPath: /tmp}
{{- if .Values.s3.caSecret }}
- {name: s3-ca, mountPath: /etc/pitviper/s3, readOnly: true}
{{- end }}
{{- end }}

{{- define "pitviper.volumes" -}}
- {name: scratch, emptyDir: {}}
{{- with .Values.s3.caSecret }}
- {name: s3-ca, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- end }}

{{- define "pitviper.token" -}}
- name: PITVIPER_TOKEN
  valueFrom: {secretKeyRef: {name: {{ include "pitviper.tokenSecret" . }}, key: token}}
{{- end }}

{{- define "pitviper.serverEnv" -}}
{{ include "pitviper.token" . }}
{{- if include "pitviper.tlsSecret" . }}
- {name: PITVIPER_TLS_CERT, value: /etc/pitviper/tls/tls.crt}
- {name: PITVIPER_TLS_KEY, value: /etc/pitviper/tls/tls.key}
{{- else }}
- {name: PITVIPER_ALLOW_PLAINTEXT, value: "1"}
{{- end }}
{{- end }}

{{- define "pitviper.clientEnv" -}}
{{ include "pitviper.token" . }}
- {name: PITVIPER_SERVER, value: "grpc{{ if include "pitviper.tlsSecret" . }}s{{ end }}://{{ include "pitviper.name" . }}-api:50051"}
{{- if include "pitviper.tlsSecret" . }}
- {name: PITVIPER_TLS_CA, value: /etc/pitviper/tls/ca.crt}
{{- end }}
{{- end }}

{{- define "pitviper.tlsMount" -}}
{{- if include "pitviper.tlsSecret" . -}}
- {name: tls, mountPath: /etc/pitviper/tls, readOnly: true}
{{- end -}}
{{- end }}

{{/* (list ROOT KEY...): a client gets the authority's certificate, and never the servers' key. */}}
{{- define "pitviper.tlsVolume" -}}
{{- $keys := rest . -}}
{{- with include "pitviper.tlsSecret" (first .) -}}
- name: tls
  secret:
    secretName: {{ quote . }}
    items:
      {{- range $keys }}
      - {key: {{ . }}, path: {{ . }}}
      {{- end }}
{{- end -}}
{{- end }}

{{/* (list ROOT COMPONENT): replicas prefer different nodes. */}}
{{- define "pitviper.spread" -}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "pitviper.labels" . | nindent 8 }}
{{- end }}
