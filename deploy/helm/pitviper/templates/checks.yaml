{{- /* Values that are each valid, and together would install something that cannot work. */ -}}
{{- $s3 := .Values.s3 }}
{{- if and .Values.minio.enabled (or $s3.endpoint $s3.iam $s3.caSecret) }}
{{- fail "s3.endpoint, s3.iam and s3.caSecret are for a store of your own; set minio.enabled to false" }}
{{- end }}
{{- if and (not .Values.minio.enabled) (eq (empty $s3.existingSecret) (not $s3.iam)) }}
{{- fail "a store of your own needs either s3.existingSecret or s3.iam" }}
{{- end }}

{{- range $name, $pool := .Values.pools }}
{{- if ne (empty $pool.label) (empty $pool.values) }}
{{- fail (printf "pools.%s needs both `label` and `values`, or neither" $name) }}
{{- end }}
{{- end }}

{{- $ingress := or .Values.ingress.api.host .Values.ingress.inferenceHttp.host .Values.ingress.inferenceGrpc.host }}
{{- if and $ingress (not .Values.ingress.tlsSecret) }}
{{- fail "an ingress without TLS would show the token to the network; set ingress.tlsSecret" }}
{{- end }}
{{- if and $ingress (not (or .Values.tls.secretName .Values.tls.allowPlaintext)) }}
{{- fail "an ingress controller does not trust the chart's own certificate; give one that it trusts as tls.secretName, or set tls.allowPlaintext" }}
{{- end }}
{{- $exposed := or (ne .Values.api.serviceType "ClusterIP") (ne .Values.inference.serviceType "ClusterIP") }}
{{- if and $exposed (not (include "pitviper.tlsSecret" .)) }}
{{- fail "a Service that is open beyond the cluster would show the token to the network; set tls.allowPlaintext to false" }}
{{- end }}
{{- if and (or $ingress $exposed) .Values.networkPolicy.enabled (not .Values.networkPolicy.clients) }}
{{- fail "the network policy would shut out your ingress or load balancer; name it in networkPolicy.clients" }}
{{- end }}

{{- with .Values.inference }}
{{- range $key, $location := dict "model" .model "engine.data" .engine.data }}
{{- if and $location (ne $location "shipped") (not (hasPrefix (printf "s3://%s/" $s3.bucket) $location)) }}
{{- fail (printf "inference.%s must begin with s3://%s/" $key $s3.bucket) }}
{{- end }}
{{- end }}
{{- if gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas) }}
{{- fail "inference.autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
{{- range $name, $receiver := dig "receivers" dict .delivery }}
{{- if regexMatch "://[^/@:]*:[^/]*@|[?]" ($receiver.url | default "") }}
{{- fail (printf "inference.delivery.receivers.%s.url holds a password or a query, which a ConfigMap would show; use url_env and inference.deliverySecret" $name) }}
{{- end }}
{{- if and (or $receiver.url_env $receiver.password_env $receiver.token_env) (not $.Values.inference.deliverySecret) }}
{{- fail (printf "inference.delivery.receivers.%s names a variable, which needs inference.deliverySecret" $name) }}
{{- end }}
{{- end }}
{{- range $name, $camera := .cameras }}
{{- if regexMatch "://[^/@:]*:[^/]*@|(?i)[?&_](password|passwd|pwd)=" $camera.source }}
{{- fail (printf "inference.cameras.%s.source holds a password, which a ConfigMap would show; use password_env and inference.cameraSecret" $name) }}
{{- end }}
{{- if and $camera.password_env (not $.Values.inference.cameraSecret) }}
{{- fail (printf "inference.cameras.%s.password_env needs inference.cameraSecret" $name) }}
{{- end }}
{{- end }}
{{- end }}
