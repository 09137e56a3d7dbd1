{{- define "pitviper.registry.promotion" -}}
{{- $inference := .Values.inference -}}
{{- $builder := mergeOverwrite (deepCopy .Values.workerDefaults) .Values.workers.tensorrt -}}
{{- $engine := and .Values.triton.enabled $builder.enabled -}}
backoffLimit: {{ .Values.jobs.retries }}
podFailurePolicy:
  rules:
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
    - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
template:
  metadata:
    labels:
      {{- include "pitviper.labels" (list . "promotion") | nindent 6 }}
  spec:
    restartPolicy: Never
    serviceAccountName: {{ include "pitviper.name" . }}-worker
    shareProcessNamespace: true
    {{- include "pitviper.pod" (list . (ternary $inference.pool .Values.api.pool $engine)) | nindent 4 }}
    {{- if $engine }}
    initContainers:
      # It fails if the engine disagrees with the model on this card, and then nothing is promoted.
      - name: engine
        {{- include "pitviper.image" (list . $builder.image) | nindent 8 }}
        command: [pitviper, export]
        args:
          - {{ quote $inference.model }}
          - --format=tensorrt
          - --precision=fp16
          - --size={{ $inference.engine.size }}
          {{- with $inference.engine.data }}
          - {{ printf "--data=%s" . | quote }}
          {{- end }}
          - --out=/tmp/engine
        env:
          {{- include "pitviper.env" . | nindent 10 }}
        {{- include "pitviper.limits" (list $builder (dig $inference.pool "gpus" 0 .Values.pools)) | nindent 8 }}
        volumeMounts:
          {{- include "pitviper.mounts" . | nindent 10 }}
    {{- end }}
    containers:
      - name: promote
        {{- include "pitviper.image" (list . "inference") | nindent 8 }}
        command: [pitviper, models, promote]
        args:
          - {{ quote $inference.model }}
          - --registry={{ include "pitviper.registry" . }}
          {{- if $engine }}
          - --engine=/tmp/engine
          {{- end }}
        env:
          {{- include "pitviper.env" . | nindent 10 }}
        {{- include "pitviper.limits" (list $inference 0) | nindent 8 }}
        volumeMounts:
          {{- include "pitviper.mounts" . | nindent 10 }}
    volumes:
      {{- include "pitviper.volumes" . | nindent 6 }}
{{- end }}

{{- if and .Values.inference.enabled .Values.inference.model }}
{{- /* A Job cannot change, so its name follows from all of it: it runs again exactly when something in it is new. */}}
{{- $spec := include "pitviper.registry.promotion" . }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "pitviper.metadata" (list . (printf "promote-%s" (sha256sum $spec | trunc 8)) "promotion") | nindent 2 }}
spec:
  {{- $spec | nindent 2 }}
{{- end }}
