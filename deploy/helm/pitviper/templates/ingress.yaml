{{- $ingress := .Values.ingress }}
{{- $routes := list (list "api" "api" "grpc" $ingress.api) }}
{{- if .Values.inference.enabled }}
{{- $routes = append $routes (list "inference-http" "inference" "http" $ingress.inferenceHttp) }}
{{- $routes = append $routes (list "inference-grpc" "inference" "grpc" $ingress.inferenceGrpc) }}
{{- end }}
{{- range $routes }}
{{- $component := index . 1 }}
{{- $route := last . }}
{{- if $route.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "pitviper.metadata" (list $ (first .) $component) | nindent 2 }}
  {{- with $route.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - {hosts: [{{ quote $route.host }}], secretName: {{ quote $ingress.tlsSecret }}}
  rules:
    - host: {{ quote $route.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "pitviper.name" $ }}-{{ $component }}, port: {name: {{ index . 2 }}}}
{{- end }}
{{- end }}
