{{- $name := include "pitviper.name" . }}
{{- /* Only the API has rights in Kubernetes. All other pods run as `worker`, and get no token. */}}
{{- range list "api" "worker" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "pitviper.metadata" (list $ . .) | nindent 2 }}
  {{- with $.Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "pitviper.metadata" (list . "api" "api") | nindent 2 }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get]
  # To say why a job waits or failed.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "pitviper.metadata" (list . "api" "api") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-api}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-api}
