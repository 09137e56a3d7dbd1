# Rendered from deploy/helm/pitviper by `make manifests`. Change the chart, and not this file.
---
# Source: pitviper/templates/network-policies.yaml
# Nothing comes in, and only names, the store and the release's own pods are reached, unless a policy below adds more.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitviper-default
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: network
    app.kubernetes.io/version: "0.3.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{"podSelector":{"matchLabels":{"app.kubernetes.io/instance":"pitviper","app.kubernetes.io/name":"pitviper"}}}]
---
# Source: pitviper/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitviper-api
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: network
    app.kubernetes.io/version: "0.3.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: ["api"]}
  policyTypes: [Ingress, Egress]
  ingress:
    - {from: [{"podSelector":{}}], ports: [{port: 50051}]}
    - {from: [{"podSelector":{}},{"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"monitoring"}}}], ports: [{port: 9464}]}
  egress:
    - ports:
        - port: 443
        - port: 6443
        - port: 8443
---
# Source: pitviper/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitviper-downloads
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: network
    app.kubernetes.io/version: "0.3.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
    matchExpressions:
      - {key: pitviper/downloads, operator: In, values: ["true"]}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
---
# Source: pitviper/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitviper-minio
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: network
    app.kubernetes.io/version: "0.3.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: ["minio"]}
  policyTypes: [Ingress]
  ingress:
    - {from: [{"podSelector":{"matchLabels":{"app.kubernetes.io/instance":"pitviper","app.kubernetes.io/name":"pitviper"}}}], ports: [{port: 9000}]}
---
# Source: pitviper/templates/network-policies.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitviper-inference
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: network
    app.kubernetes.io/version: "0.3.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: ["inference","cameras"]}
  policyTypes: [Ingress]
  ingress:
    - {from: [{"podSelector":{}}], ports: [{port: 8080}, {port: 50051}]}
    - {from: [{"podSelector":{}},{"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"monitoring"}}}], ports: [{port: 8080}, {port: 8002}]}

---
# Source: pitviper/templates/api.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pitviper-api
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: api
    app.kubernetes.io/version: "0.3.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: api

---
# Source: pitviper/templates/inference.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pitviper-inference
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: inference
    app.kubernetes.io/version: "0.3.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: inference
---
# Source: pitviper/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitviper-api
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: api
    app.kubernetes.io/version: "0.3.0"
automountServiceAccountToken: false
---
# Source: pitviper/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitviper-worker
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
automountServiceAccountToken: false
---
# Source: pitviper/templates/inference.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: pitviper-inference
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: inference
    app.kubernetes.io/version: "0.3.0"
data:
  serve.yaml: |
    delivery: {}
    history:
      max_mb: 1000
    zones: {}
---
# Source: pitviper/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pitviper-api
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: api
    app.kubernetes.io/version: "0.3.0"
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
# Source: pitviper/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pitviper-api
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: api
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pitviper-api}
subjects:
  - {kind: ServiceAccount, name: pitviper-api}

---
# Source: pitviper/templates/api.yaml
apiVersion: v1
kind: Service
metadata:
  name: pitviper-api
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: api
    app.kubernetes.io/version: "0.3.0"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: api
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: https}
---
# Source: pitviper/templates/inference.yaml
apiVersion: v1
kind: Service
metadata:
  name: pitviper-inference
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: inference
    app.kubernetes.io/version: "0.3.0"
spec:
  type: ClusterIP
  # A stream is one call, and stays on its replica by itself. This keeps a client's page and events there as well.
  sessionAffinity: ClientIP
  selector:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: inference
  ports:
    - {name: http, port: 8080, targetPort: http, appProtocol: https}
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: https}
---
# Source: pitviper/templates/minio.yaml
apiVersion: v1
kind: Service
metadata:
  name: pitviper-minio
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: minio
    app.kubernetes.io/version: "0.3.0"
spec:
  selector:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: minio
  ports:
    - {name: s3, port: 9000, targetPort: s3}
---
# Source: pitviper/templates/api.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pitviper-api
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: api
    app.kubernetes.io/version: "0.3.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: api
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pitviper
        app.kubernetes.io/instance: "pitviper"
        app.kubernetes.io/component: api
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        checksum/tls: "4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945"
    spec:
      serviceAccountName: pitviper-api
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: pitviper
              app.kubernetes.io/instance: "pitviper"
              app.kubernetes.io/component: api
      containers:
        - name: api
          image: registry.example.com/team/pitviper-api:0.3.0
          imagePullPolicy: IfNotPresent
          command: [pitviper, api]
          args:
            - --launcher=kubernetes
            - --store=s3://pitviper
            - --host=0.0.0.0
            - --port=50051
            - --metrics-port=9464
          env:
            - {name: HOME, value: /tmp}
            - {name: TMPDIR, value: /tmp}
            - {name: PITVIPER_CACHE, value: /tmp}
            - {name: AWS_REGION, value: "us-east-1"}
            - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
            - name: OMP_NUM_THREADS
              valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
            - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
            - name: PITVIPER_TOKEN
              valueFrom: {secretKeyRef: {name: pitviper-token, key: token}}
            - {name: PITVIPER_TLS_CERT, value: /etc/pitviper/tls/tls.crt}
            - {name: PITVIPER_TLS_KEY, value: /etc/pitviper/tls/tls.key}
            - {name: PITVIPER_RELEASE, value: pitviper}
            - {name: PITVIPER_KUBERNETES_ACCOUNT, value: /etc/pitviper/account}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
          # Time for the Service to stop sending new connections.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources:
            requests: {"cpu":"250m","ephemeral-storage":"10Gi","memory":"2Gi"}
            limits: {"ephemeral-storage":"10Gi","memory":"2Gi"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: tls, mountPath: /etc/pitviper/tls, readOnly: true}
            - {name: account, mountPath: /etc/pitviper/account, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: tls
          secret:
            secretName: "pitviper-tls"
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
---
# Source: pitviper/templates/inference.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pitviper-inference
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: inference
    app.kubernetes.io/version: "0.3.0"
spec:
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: inference
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pitviper
        app.kubernetes.io/instance: "pitviper"
        app.kubernetes.io/component: inference
      annotations:
        kubectl.kubernetes.io/default-container: inference
        checksum/config: "7f8d4dec293906e517fc109a8bde13d105b2e740aed95b14cb10e51a99ae82fc"
        checksum/tls: "4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945"
    spec:
      serviceAccountName: pitviper-worker
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: "nvidia.com/gpu.product", operator: In, values: ["Tesla-T4","Tesla-T4-SHARED"]}
      tolerations: [{"effect":"NoSchedule","key":"nvidia.com/gpu","operator":"Exists"}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: pitviper
              app.kubernetes.io/instance: "pitviper"
              app.kubernetes.io/component: inference
      initContainers:
        # The service and Triton refuse a registry that does not exist yet.
        - name: registry
          image: registry.example.com/team/pitviper-inference:0.3.0
          imagePullPolicy: IfNotPresent
          command: [pitviper, models, init, "--registry=s3://pitviper/registry"]
          env:
            - {name: HOME, value: /tmp}
            - {name: TMPDIR, value: /tmp}
            - {name: PITVIPER_CACHE, value: /tmp}
            - {name: AWS_REGION, value: "us-east-1"}
            - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
            - name: OMP_NUM_THREADS
              valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
            - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          resources:
            requests: {"cpu":"1","ephemeral-storage":"4Gi","memory":"2Gi"}
            limits: {"ephemeral-storage":"4Gi","memory":"2Gi"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
        - name: triton
          restartPolicy: Always
          image: registry.example.com/nvidia/tritonserver:26.12-py3
          command: [tritonserver]
          args:
            - --model-repository=s3://http://pitviper-minio:9000/pitviper/registry/triton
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
            - {name: AWS_DEFAULT_REGION, value: "us-east-1"}
            - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
            
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          ports:
            - {name: triton-metrics, containerPort: 8002}
          startupProbe: {httpGet: {path: /metrics, port: triton-metrics}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /metrics, port: triton-metrics}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {"cpu":"1","ephemeral-storage":"2Gi","memory":"6Gi","nvidia.com/gpu":"1"}
            limits: {"ephemeral-storage":"2Gi","memory":"6Gi","nvidia.com/gpu":"1"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      containers:
        - name: inference
          image: registry.example.com/team/pitviper-inference:0.3.0
          imagePullPolicy: IfNotPresent
          command: [pitviper, serve]
          args:
            - --host=0.0.0.0
            - --http-port=8080
            - --grpc-port=50051
            - --config=/etc/pitviper/config/serve.yaml
            - --triton=127.0.0.1:8001
          env:
            - {name: HOME, value: /tmp}
            - {name: TMPDIR, value: /tmp}
            - {name: PITVIPER_CACHE, value: /tmp}
            - {name: AWS_REGION, value: "us-east-1"}
            - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
            - name: OMP_NUM_THREADS
              valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
            - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
            - name: PITVIPER_TOKEN
              valueFrom: {secretKeyRef: {name: pitviper-token, key: token}}
            - {name: PITVIPER_TLS_CERT, value: /etc/pitviper/tls/tls.crt}
            - {name: PITVIPER_TLS_KEY, value: /etc/pitviper/tls/tls.key}
            - {name: PITVIPER_REGISTRY, value: "s3://pitviper/registry"}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: PITVIPER_STATE, value: /var/lib/pitviper}
          ports:
            - {name: http, containerPort: 8080}
            - {name: grpc, containerPort: 50051}
          startupProbe: {httpGet: {path: /healthz, port: http, scheme: HTTPS}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: http, scheme: HTTPS}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http, scheme: HTTPS}, periodSeconds: 2, timeoutSeconds: 2}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources:
            requests: {"cpu":"1","ephemeral-storage":"4Gi","memory":"2Gi"}
            limits: {"ephemeral-storage":"4Gi","memory":"2Gi"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: tls, mountPath: /etc/pitviper/tls, readOnly: true}
            - {name: config, mountPath: /etc/pitviper/config, readOnly: true}
            - {name: state, mountPath: /var/lib/pitviper}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: tls
          secret:
            secretName: "pitviper-tls"
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
        - {name: config, configMap: {name: pitviper-inference}}
        - {name: state, emptyDir: {}}
---
# Source: pitviper/templates/inference.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: pitviper-inference
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: inference
    app.kubernetes.io/version: "0.3.0"
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: pitviper-inference}
  minReplicas: 1
  maxReplicas: 4
  metrics:
    - type: ContainerResource
      containerResource:
        container: inference
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    # A new replica gets only new streams, so the load on the old ones is no reason to add several.
    scaleUp:
      policies: [{type: Pods, value: 1, periodSeconds: 60}]
    # Removing a replica ends its streams and their tracks.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies: [{type: Pods, value: 1, periodSeconds: 600}]

---
# Source: pitviper/templates/minio.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pitviper-minio
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: minio
    app.kubernetes.io/version: "0.3.0"
spec:
  serviceName: pitviper-minio
  replicas: 1
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: minio
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pitviper
        app.kubernetes.io/instance: "pitviper"
        app.kubernetes.io/component: minio
    spec:
      serviceAccountName: pitviper-worker
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: minio
          image: pgsty/silo:RELEASE.2026-10-18T00-00-00Z
          args: [server, /data, "--address=0.0.0.0:9000", --certs-dir=/tmp/certs]
          env:
            - {name: HOME, value: /tmp}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_BROWSER, value: "off"}
            - name: MINIO_ROOT_USER
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
            - name: MINIO_ROOT_PASSWORD
              valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          ports:
            - {name: s3, containerPort: 9000}
          startupProbe: {httpGet: {path: /minio/health/live, port: s3}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /minio/health/live, port: s3}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /minio/health/cluster, port: s3}, periodSeconds: 5, timeoutSeconds: 5}
          resources:
            requests: {"cpu":"500m","ephemeral-storage":"1Gi","memory":"4Gi"}
            limits: {"ephemeral-storage":"1Gi","memory":"4Gi"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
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
        resources:
          requests: {storage: 250Gi}

---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-analyzer
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "16"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: analyzer
      pitviper/downloads: "true"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-analyzer:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - {name: HF_HOME, value: /tmp/weights/huggingface}
        resources:
          requests: {"cpu":"1","ephemeral-storage":"10Gi","memory":"4Gi"}
          limits: {"ephemeral-storage":"10Gi","memory":"4Gi"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
          - {name: models, mountPath: /tmp/weights}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
      - {name: models, emptyDir: {}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-bggen
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: bggen
      pitviper/downloads: "false"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-bggen:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
        resources:
          requests: {"cpu":"1","ephemeral-storage":"5Gi","memory":"2Gi"}
          limits: {"ephemeral-storage":"5Gi","memory":"2Gi"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-core
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: core
      pitviper/downloads: "false"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-api:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
        resources:
          requests: {"cpu":"1","ephemeral-storage":"10Gi","memory":"4Gi"}
          limits: {"ephemeral-storage":"10Gi","memory":"4Gi"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-detectron2
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: detectron2
      pitviper/downloads: "true"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: "nvidia.com/gpu.product", operator: In, values: ["NVIDIA-A100-SXM4-40GB","NVIDIA-A100-SXM4-80GB","NVIDIA-A100-PCIE-40GB","NVIDIA-A100-80GB-PCIe"]}
    tolerations: [{"effect":"NoSchedule","key":"nvidia.com/gpu","operator":"Exists"}]
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-detectron2:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - {name: PITVIPER_DEVICE, value: "cuda"}
          - {name: HF_HOME, value: /tmp/weights/huggingface}
        resources:
          requests: {"cpu":"8","ephemeral-storage":"30Gi","memory":"32Gi","nvidia.com/gpu":"1"}
          limits: {"ephemeral-storage":"30Gi","memory":"32Gi","nvidia.com/gpu":"1"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
          - {name: models, mountPath: /tmp/weights}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
      - {name: models, emptyDir: {}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-driver
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: driver
      pitviper/downloads: "false"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-api:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - name: PITVIPER_TOKEN
            valueFrom: {secretKeyRef: {name: pitviper-token, key: token}}
          - {name: PITVIPER_SERVER, value: "grpcs://pitviper-api:50051"}
          - {name: PITVIPER_TLS_CA, value: /etc/pitviper/tls/ca.crt}
        resources:
          requests: {"cpu":"500m","ephemeral-storage":"10Gi","memory":"4Gi"}
          limits: {"ephemeral-storage":"10Gi","memory":"4Gi"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
          - {name: tls, mountPath: /etc/pitviper/tls, readOnly: true}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
      - name: tls
        secret:
          secretName: "pitviper-tls"
          items:
            - {key: ca.crt, path: ca.crt}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-export
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: export
      pitviper/downloads: "false"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-trainer:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
        resources:
          requests: {"cpu":"1","ephemeral-storage":"10Gi","memory":"4Gi"}
          limits: {"ephemeral-storage":"10Gi","memory":"4Gi"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-flux
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "2"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: flux
      pitviper/downloads: "true"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: "nvidia.com/gpu.product", operator: In, values: ["NVIDIA-A100-SXM4-40GB","NVIDIA-A100-SXM4-80GB","NVIDIA-A100-PCIE-40GB","NVIDIA-A100-80GB-PCIe"]}
    tolerations: [{"effect":"NoSchedule","key":"nvidia.com/gpu","operator":"Exists"}]
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-bggen:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - {name: PITVIPER_DEVICE, value: "cuda"}
          - {name: HF_HOME, value: /tmp/weights/huggingface}
        resources:
          requests: {"cpu":"4","ephemeral-storage":"40Gi","memory":"48Gi","nvidia.com/gpu":"1"}
          limits: {"ephemeral-storage":"40Gi","memory":"48Gi","nvidia.com/gpu":"1"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
          - {name: models, mountPath: /tmp/weights}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
      - {name: models, emptyDir: {}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-photos
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: photos
      pitviper/downloads: "true"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-bggen:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - {name: HF_HOME, value: /tmp/weights/huggingface}
        resources:
          requests: {"cpu":"1","ephemeral-storage":"10Gi","memory":"2Gi"}
          limits: {"ephemeral-storage":"10Gi","memory":"2Gi"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
          - {name: models, mountPath: /tmp/weights}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
      - {name: models, emptyDir: {}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-render
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: render
      pitviper/downloads: "false"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-render:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
        resources:
          requests: {"cpu":"1","ephemeral-storage":"5Gi","memory":"2Gi"}
          limits: {"ephemeral-storage":"5Gi","memory":"2Gi"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-rfdetr
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: rfdetr
      pitviper/downloads: "true"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: "nvidia.com/gpu.product", operator: In, values: ["NVIDIA-A100-SXM4-40GB","NVIDIA-A100-SXM4-80GB","NVIDIA-A100-PCIE-40GB","NVIDIA-A100-80GB-PCIe"]}
    tolerations: [{"effect":"NoSchedule","key":"nvidia.com/gpu","operator":"Exists"}]
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-rfdetr:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - {name: PITVIPER_DEVICE, value: "cuda"}
          - {name: HF_HOME, value: /tmp/weights/huggingface}
        resources:
          requests: {"cpu":"8","ephemeral-storage":"30Gi","memory":"32Gi","nvidia.com/gpu":"1"}
          limits: {"ephemeral-storage":"30Gi","memory":"32Gi","nvidia.com/gpu":"1"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
          - {name: models, mountPath: /tmp/weights}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
      - {name: models, emptyDir: {}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-tensorrt
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: tensorrt
      pitviper/downloads: "false"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: "nvidia.com/gpu.product", operator: In, values: ["Tesla-T4","Tesla-T4-SHARED"]}
    tolerations: [{"effect":"NoSchedule","key":"nvidia.com/gpu","operator":"Exists"}]
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-tensorrt:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - {name: PITVIPER_DEVICE, value: "cuda"}
        resources:
          requests: {"cpu":"2","ephemeral-storage":"10Gi","memory":"8Gi","nvidia.com/gpu":"1"}
          limits: {"ephemeral-storage":"10Gi","memory":"8Gi","nvidia.com/gpu":"1"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-trainer
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: trainer
      pitviper/downloads: "true"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: "nvidia.com/gpu.product", operator: In, values: ["NVIDIA-A100-SXM4-40GB","NVIDIA-A100-SXM4-80GB","NVIDIA-A100-PCIE-40GB","NVIDIA-A100-80GB-PCIe"]}
    tolerations: [{"effect":"NoSchedule","key":"nvidia.com/gpu","operator":"Exists"}]
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-trainer:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - {name: PITVIPER_DEVICE, value: "cuda"}
          - {name: HF_HOME, value: /tmp/weights/huggingface}
        resources:
          requests: {"cpu":"8","ephemeral-storage":"30Gi","memory":"24Gi","nvidia.com/gpu":"1"}
          limits: {"ephemeral-storage":"30Gi","memory":"24Gi","nvidia.com/gpu":"1"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
          - {name: models, mountPath: /tmp/weights}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
      - {name: models, emptyDir: {}}
---
# Source: pitviper/templates/workers.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: pitviper-yolo
  labels:
    app.kubernetes.io/name: pitviper
    app.kubernetes.io/instance: "pitviper"
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: "0.3.0"
  annotations:
    pitviper/parallelism: "32"
    pitviper/retries: "3"
    pitviper/keep-seconds: "86400"
template:
  metadata:
    labels:
      app.kubernetes.io/name: pitviper
      app.kubernetes.io/instance: "pitviper"
      app.kubernetes.io/component: worker
      pitviper/worker: yolo
      pitviper/downloads: "true"
  spec:
    restartPolicy: Never
    serviceAccountName: pitviper-worker
    shareProcessNamespace: true
    automountServiceAccountToken: false
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: "nvidia.com/gpu.product", operator: In, values: ["NVIDIA-A100-SXM4-40GB","NVIDIA-A100-SXM4-80GB","NVIDIA-A100-PCIE-40GB","NVIDIA-A100-80GB-PCIe"]}
    tolerations: [{"effect":"NoSchedule","key":"nvidia.com/gpu","operator":"Exists"}]
    containers:
      - name: worker
        image: registry.example.com/team/pitviper-yolo:0.3.0
        imagePullPolicy: IfNotPresent
        command: [python]
        env:
          - {name: HOME, value: /tmp}
          - {name: TMPDIR, value: /tmp}
          - {name: PITVIPER_CACHE, value: /tmp}
          - {name: AWS_REGION, value: "us-east-1"}
          - {name: PITVIPER_S3_ENDPOINT, value: "http://pitviper-minio:9000"}
          - name: AWS_ACCESS_KEY_ID
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_ACCESS_KEY_ID}}
          - name: AWS_SECRET_ACCESS_KEY
            valueFrom: {secretKeyRef: {name: pitviper-s3, key: AWS_SECRET_ACCESS_KEY}}
          - name: OMP_NUM_THREADS
            valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}
          - {name: OPENCV_FOR_THREADS_NUM, value: $(OMP_NUM_THREADS)}
          - {name: PITVIPER_DEVICE, value: "cuda"}
          - {name: HF_HOME, value: /tmp/weights/huggingface}
        resources:
          requests: {"cpu":"8","ephemeral-storage":"30Gi","memory":"32Gi","nvidia.com/gpu":"1"}
          limits: {"ephemeral-storage":"30Gi","memory":"32Gi","nvidia.com/gpu":"1"}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: shared-memory, mountPath: /dev/shm}
          - {name: models, mountPath: /tmp/weights}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
      - {name: models, emptyDir: {}}
