{{- $name := include "pitviper.name" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "pitviper.metadata" (list . "api" "api") | nindent 2 }}
spec:
  type: {{ .Values.api.serviceType }}
  selector:
    {{- include "pitviper.labels" (list . "api") | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ if include "pitviper.tlsSecret" . }}https{{ else }}kubernetes.io/h2c{{ end }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pitviper.metadata" (list . "api" "api") | nindent 2 }}
spec:
  replicas: {{ .Values.api.replicas }}
  selector:
    matchLabels:
      {{- include "pitviper.labels" (list . "api") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pitviper.labels" (list . "api") | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        {{- include "pitviper.tlsChecksum" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}-api
      {{- include "pitviper.pod" (list . .Values.api.pool) | nindent 6 }}
      {{- include "pitviper.spread" (list . "api") | nindent 6 }}
      containers:
        - name: api
          {{- include "pitviper.image" (list . "api") | nindent 10 }}
          command: [pitviper, api]
          args:
            - --launcher=kubernetes
            - --store=s3://{{ .Values.s3.bucket }}
            - --host=0.0.0.0
            - --port=50051
            - --metrics-port=9464
          env:
            {{- include "pitviper.env" . | nindent 12 }}
            {{- include "pitviper.serverEnv" . | nindent 12 }}
            - {name: PITVIPER_RELEASE, value: {{ $name }}}
            - {name: PITVIPER_KUBERNETES_ACCOUNT, value: /etc/pitviper/account}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
          # Time for the Service to stop sending new connections.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- include "pitviper.limits" (list .Values.api 0) | nindent 10 }}
          volumeMounts:
            {{- include "pitviper.mounts" . | nindent 12 }}
            {{- include "pitviper.tlsMount" . | nindent 12 }}
            - {name: account, mountPath: /etc/pitviper/account, readOnly: true}
      volumes:
        {{- include "pitviper.volumes" . | nindent 8 }}
        {{- include "pitviper.tlsVolume" (list . "tls.crt" "tls.key") | nindent 8 }}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "pitviper.metadata" (list . "api" "api") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pitviper.labels" (list . "api") | nindent 6 }}
