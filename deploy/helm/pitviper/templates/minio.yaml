{{- if .Values.minio.enabled }}
{{- $name := include "pitviper.name" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "pitviper.metadata" (list . "minio" "minio") | nindent 2 }}
spec:
  selector:
    {{- include "pitviper.labels" (list . "minio") | nindent 4 }}
  ports:
    - {name: s3, port: 9000, targetPort: s3}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "pitviper.metadata" (list . "minio" "minio") | nindent 2 }}
spec:
  serviceName: {{ $name }}-minio
  replicas: 1
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels:
      {{- include "pitviper.labels" (list . "minio") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pitviper.labels" (list . "minio") | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}-worker
      {{- include "pitviper.pod" (list . .Values.minio.pool) | nindent 6 }}
      containers:
        - name: minio
          image: {{ .Values.minio.image }}
          args: [server, /data, "--address=0.0.0.0:9000", --certs-dir=/tmp/certs]
          env:
            - {name: HOME, value: /tmp}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_BROWSER, value: "off"}
            - name: MINIO_ROOT_USER
              valueFrom: {secretKeyRef: {name: {{ include "pitviper.s3Secret" . }}, key: AWS_ACCESS_KEY_ID}}
            - name: MINIO_ROOT_PASSWORD
              valueFrom: {secretKeyRef: {name: {{ include "pitviper.s3Secret" . }}, key: AWS_SECRET_ACCESS_KEY}}
          ports:
            - {name: s3, containerPort: 9000}
          startupProbe: {httpGet: {path: /minio/health/live, port: s3}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /minio/health/live, port: s3}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /minio/health/cluster, port: s3}, periodSeconds: 5, timeoutSeconds: 5}
          {{- include "pitviper.limits" (list .Values.minio 0) | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.minio.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.minio.storage }}}
{{- end }}
