{{/* (list ROOT COMPONENT): `serve.yaml`. Every process that is given a camera reads it, so only one pod gets them. */}}
{{- define "pitviper.serveConfig" -}}
{{- $inference := (first .).Values.inference -}}
{{- $config := deepCopy (pick $inference "zones" "history" "delivery") -}}
{{- if eq (last .) "cameras" -}}
{{- /* Receivers know a service by its name, which is the host's by default, and so would change with each pod. */ -}}
{{- $name := printf "%s-%s" (first .).Release.Namespace (include "pitviper.name" (first .)) -}}
{{- $config = merge $config (dict "cameras" $inference.cameras "delivery" (dict "name" $name)) -}}
{{- else -}}
{{- /* A replica's history is on its scratch disk, and replicas that shared a name would displace each other at a broker. */ -}}
{{- $config = mergeOverwrite $config (dict "history" (dict "max_mb" 1000)) -}}
{{- $_ := unset $config.delivery "name" -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}

{{/* (list ROOT COMPONENT): the pod of the inference service, for requests or for cameras. */}}
{{- define "pitviper.servingPod" -}}
{{- $ := first . -}}
{{- $component := last . -}}
{{- $name := include "pitviper.name" $ -}}
{{- $inference := $.Values.inference -}}
{{- $scheme := ternary "HTTPS" "HTTP" (ne (include "pitviper.tlsSecret" $) "") -}}
metadata:
  labels:
    {{- include "pitviper.labels" . | nindent 4 }}
  annotations:
    kubectl.kubernetes.io/default-container: inference
    checksum/config: {{ include "pitviper.serveConfig" . | sha256sum | quote }}
    {{- include "pitviper.tlsChecksum" $ | nindent 4 }}
spec:
  serviceAccountName: {{ $name }}-worker
  {{- include "pitviper.pod" (list $ $inference.pool) | nindent 2 }}
  {{- include "pitviper.spread" . | nindent 2 }}
  initContainers:
    # The service and Triton refuse a registry that does not exist yet.
    - name: registry
      {{- include "pitviper.image" (list $ "inference") | nindent 6 }}
      command: [pitviper, models, init, "--registry={{ include "pitviper.registry" $ }}"]
      env:
        {{- include "pitviper.env" $ | nindent 8 }}
      {{- include "pitviper.limits" (list $inference 0) | nindent 6 }}
      volumeMounts:
        {{- include "pitviper.mounts" $ | nindent 8 }}
    {{- if $.Values.triton.enabled }}
    {{- include "pitviper.triton" $ | nindent 4 }}
    {{- end }}
  containers:
    - name: inference
      {{- include "pitviper.image" (list $ "inference") | nindent 6 }}
      command: [pitviper, serve]
      args:
        - --host=0.0.0.0
        - --http-port=8080
        - --grpc-port=50051
        - --config=/etc/pitviper/config/serve.yaml
        {{- if $.Values.triton.enabled }}
        - --triton=127.0.0.1:8001
        {{- end }}
        {{- if $inference.alarms }}
        - --alarms=s3://{{ $.Values.s3.bucket }}/alarms/{{ ternary "cameras" "$(POD_NAME)" (eq $component "cameras") }}
        {{- end }}
      env:
        {{- include "pitviper.env" $ | nindent 8 }}
        {{- include "pitviper.serverEnv" $ | nindent 8 }}
        - {name: PITVIPER_REGISTRY, value: "{{ include "pitviper.registry" $ }}"}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: PITVIPER_STATE, value: /var/lib/pitviper}
      {{- with compact (list $inference.deliverySecret (ternary $inference.cameraSecret "" (eq $component "cameras"))) }}
      envFrom:
        {{- range . }}
        - secretRef: {name: {{ quote . }}}
        {{- end }}
      {{- end }}
      ports:
        - {name: http, containerPort: 8080}
        - {name: grpc, containerPort: 50051}
      startupProbe: {httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}, periodSeconds: 2, failureThreshold: 90}
      livenessProbe: {httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}, periodSeconds: 10, timeoutSeconds: 5}
      readinessProbe: {httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}, periodSeconds: 2, timeoutSeconds: 2}
      lifecycle: {preStop: {sleep: {seconds: 5}}}
      {{- include "pitviper.limits" (list $inference 0) | nindent 6 }}
      volumeMounts:
        {{- include "pitviper.mounts" $ | nindent 8 }}
        {{- include "pitviper.tlsMount" $ | nindent 8 }}
        - {name: config, mountPath: /etc/pitviper/config, readOnly: true}
        - {name: state, mountPath: /var/lib/pitviper}
  volumes:
    {{- include "pitviper.volumes" $ | nindent 4 }}
    {{- include "pitviper.tlsVolume" (list $ "tls.crt" "tls.key") | nindent 4 }}
    - {name: config, configMap: {name: {{ $name }}-{{ $component }}}}
    {{- if eq $component "cameras" }}
    - {name: state, persistentVolumeClaim: {claimName: {{ include "pitviper.stateClaim" $ | quote }}}}
    {{- else }}
    - {name: state, emptyDir: {}}
    {{- end }}
{{- end }}

{{/* A sidecar: it starts before the service and ends after it. It has no authentication, so only the pod reaches it. */}}
{{- define "pitviper.triton" -}}
- name: triton
  restartPolicy: Always
  image: {{ .Values.triton.image }}
  command: [tritonserver]
  args:
    - --model-repository=s3://{{ with include "pitviper.s3Endpoint" . }}{{ . }}/{{ end }}{{ .Values.s3.bucket }}/registry/triton
    - --model-control-mode=explicit
    - --strict-readiness=false
    - --exit-on-error=false
    - --exit-timeout-secs=5
    - --allow-http=false
    - --grpc-address=127.0.0.1
    - --grpc-port=8001
    - --metrics-address=0.0.0.0
    - --metrics-port=8002
  env:
    - {name: HOME, value: /tmp}
    - {name: AWS_DEFAULT_REGION, value: {{ quote .Values.s3.region }}}
    - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
    {{- include "pitviper.s3Keys" . | nindent 4 }}
  ports:
    - {name: triton-metrics, containerPort: 8002}
  startupProbe: {httpGet: {path: /metrics, port: triton-metrics}, periodSeconds: 2, failureThreshold: 90}
  livenessProbe: {httpGet: {path: /metrics, port: triton-metrics}, periodSeconds: 10, timeoutSeconds: 5}
  {{- include "pitviper.limits" (list .Values.triton (dig .Values.inference.pool "gpus" 0 .Values.pools)) | nindent 2 }}
  volumeMounts:
    - {name: scratch, mountPath: /tmp}
    {{- if .Values.s3.caSecret }}
    - {name: s3-ca, mountPath: /etc/ssl/certs/ca-certificates.crt, subPath: ca.crt, readOnly: true}
    {{- end }}
{{- end }}
