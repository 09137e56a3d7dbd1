{{- /* A small job passes through the token, the API, its rights in Kubernetes, a worker's image and the store. */ -}}
{{- $size := dict "cpu" "100m" "memory" "512Mi" "disk" "1Gi" }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "pitviper.metadata" (list . "test" "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  serviceAccountName: {{ include "pitviper.name" . }}-worker
  {{- include "pitviper.pod" (list . .Values.api.pool) | nindent 2 }}
  containers:
    - name: test
      {{- include "pitviper.image" (list . "api") | nindent 6 }}
      command: [python, -m, pitviper.cli.smoke]
      args:
        - s3://{{ .Values.s3.bucket }}/helm-test
        {{- if .Values.inference.enabled }}
        - --inference=http{{ if include "pitviper.tlsSecret" . }}s{{ end }}://{{ include "pitviper.name" . }}-inference:8080
        {{- end }}
      env:
        - {name: HOME, value: /tmp}
        - {name: TMPDIR, value: /tmp}
        {{- include "pitviper.clientEnv" . | nindent 8 }}
      {{- include "pitviper.limits" (list $size 0) | nindent 6 }}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
        {{- include "pitviper.tlsMount" . | nindent 8 }}
  volumes:
    - {name: scratch, emptyDir: {}}
    {{- include "pitviper.tlsVolume" (list . "ca.crt") | nindent 4 }}
