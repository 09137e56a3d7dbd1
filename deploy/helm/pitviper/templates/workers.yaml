{{- /* The API makes each job's Indexed Job from one of these templates, and adds only the worker's arguments. */ -}}
{{- $claim := include "pitviper.modelClaim" . }}
{{- range $kind, $own := .Values.workers }}
{{- $worker := mergeOverwrite (deepCopy $.Values.workerDefaults) $own }}
{{- if $worker.enabled }}
{{- $gpus := dig $worker.pool "gpus" 0 $.Values.pools }}
{{- $driver := eq $kind "driver" }}
---
apiVersion: v1
kind: PodTemplate
metadata:
  {{- include "pitviper.metadata" (list $ $kind "worker") | nindent 2 }}
  annotations:
    pitviper/parallelism: {{ int $worker.parallelism | quote }}
    pitviper/retries: {{ int $.Values.jobs.retries | quote }}
    pitviper/keep-seconds: {{ int $.Values.jobs.keepSeconds | quote }}
template:
  metadata:
    labels:
      {{- include "pitviper.labels" (list $ "worker") | nindent 6 }}
      pitviper/worker: {{ $kind }}
      pitviper/downloads: {{ quote $worker.downloads }}
  spec:
    restartPolicy: Never
    serviceAccountName: {{ include "pitviper.name" $ }}-worker
    {{- /* As process 1, a worker would not get signals for which it has no handler yet. */}}
    shareProcessNamespace: true
    {{- include "pitviper.pod" (list $ $worker.pool) | nindent 4 }}
    containers:
      - name: worker
        {{- include "pitviper.image" (list $ $worker.image) | nindent 8 }}
        command: [python]
        env:
          {{- include "pitviper.env" $ | nindent 10 }}
          {{- if $gpus }}
          {{- /* A broken driver must fail the job, and not train on the CPU while it holds the card. */}}
          - {name: PITVIPER_DEVICE, value: {{ ternary "cuda:all" "cuda" (gt (int $gpus) 1) | quote }}}
          {{- end }}
          {{- if $worker.downloads }}
          - {name: HF_HOME, value: /tmp/weights/huggingface}
          {{- end }}
          {{- if $driver }}
          {{- include "pitviper.clientEnv" $ | nindent 10 }}
          {{- end }}
          {{- range $key, $value := $.Values.jobs.env }}
          - {name: {{ quote $key }}, value: {{ quote $value }}}
          {{- end }}
        {{- if and $worker.downloads $.Values.jobs.envSecret }}
        envFrom:
          - secretRef: {name: {{ quote $.Values.jobs.envSecret }}}
        {{- end }}
        {{- include "pitviper.limits" (list $worker $gpus) | nindent 8 }}
        volumeMounts:
          {{- include "pitviper.mounts" $ | nindent 10 }}
          - {name: shared-memory, mountPath: /dev/shm}
          {{- if $worker.downloads }}
          {{- /* Of Pitviper's cache only this folder is kept: copies of inputs would fill any volume. */}}
          - {name: models, mountPath: /tmp/weights}
          {{- end }}
          {{- if $driver }}
          {{- include "pitviper.tlsMount" $ | nindent 10 }}
          {{- end }}
    volumes:
      {{- include "pitviper.volumes" $ | nindent 6 }}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: {{ $worker.sharedMemory }}}}
      {{- if and $worker.downloads $claim }}
      - {name: models, persistentVolumeClaim: {claimName: {{ quote $claim }}}}
      {{- else if $worker.downloads }}
      - {name: models, emptyDir: {}}
      {{- end }}
      {{- if $driver }}
      {{- include "pitviper.tlsVolume" (list $ "ca.crt") | nindent 6 }}
      {{- end }}
{{- end }}
{{- end }}
{{- if and $claim (not .Values.jobs.modelCache.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "pitviper.metadata" (list . "models" "worker") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteMany]
  storageClassName: {{ quote .Values.jobs.modelCache.storageClass }}
  resources:
    requests: {storage: {{ .Values.jobs.modelCache.storage }}}
{{- end }}
