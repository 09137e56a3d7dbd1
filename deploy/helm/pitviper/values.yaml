# The defaults are for a cluster with A100 and T4 nodes, labelled by NVIDIA's GPU operator. For others, add
# values-gke.yaml, values-eks.yaml or values-k3s.yaml. For one without GPUs, add values-cpu.yaml last.
#
# Wherever a pod's size is given, `cpu` is reserved, and `memory` and `disk` (its scratch space on the node) are both
# reserved and the limit.

image:
  # Required: where `make images` pushed, as in registry.example.com/team.
  registry: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

auth:
  # A Secret with the key `token`. Empty: the chart makes one, and keeps it through upgrades and uninstalls.
  existingSecret: ""

# The API and the inference service speak TLS. By default the chart makes their certificate, in the Secret RELEASE-tls.
tls:
  # Host names and IP addresses that clients dial, beside the Services' own names and localhost.
  # A change makes a new certificate, and a new ca.crt for your clients.
  extraNames: []
  # A Secret of your own, with tls.crt, tls.key and ca.crt. Its certificate must name the Services (RELEASE-api,
  # RELEASE-inference and RELEASE-cameras) and whatever clients dial.
  secretName: ""
  # Without a Secret of your own, use no TLS, as under a service mesh. Pods then send each other the token in clear.
  allowPlaintext: false

s3:
  bucket: pitviper
  region: us-east-1
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For the bundled store, empty means generated keys.
  existingSecret: ""
  # The rest is for a store of your own, with minio.enabled set to false.
  # As in https://s3.example.com:9000. Empty means AWS.
  endpoint: ""
  # A Secret with ca.crt, for an endpoint with a private authority.
  caSecret: ""
  # Take the pods' AWS role in place of keys. Name the role in serviceAccountAnnotations.
  iam: false

serviceAccountAnnotations: {}

# One server on one volume, which outlives `helm uninstall`.
minio:
  enabled: true
  # MinIO's own images are withdrawn. This is a maintained fork that takes the same settings.
  image: pgsty/silo:RELEASE.2026-10-18T00-00-00Z
  # Kubernetes fixes this at the first install. To grow the volume later, edit its claim.
  storage: 250Gi
  # Empty means the cluster's default.
  storageClass: ""
  pool: general
  cpu: 500m
  memory: 4Gi
  disk: 1Gi

# Kinds of node. A pod in a pool runs on a node whose `label` has one of the `values`, and takes `gpus` cards.
# The labels here are those of NVIDIA's GPU operator. Add pools of your own as needed.
pools:
  general:
    label: ""
    values: []
    gpus: 0
    tolerations: []
    runtimeClassName: ""
  training:
    label: nvidia.com/gpu.product
    values: [NVIDIA-A100-SXM4-40GB, NVIDIA-A100-SXM4-80GB, NVIDIA-A100-PCIE-40GB, NVIDIA-A100-80GB-PCIe]
    gpus: 1
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    runtimeClassName: ""
  # An engine fits only the kind of card that built it, so name one kind. Time-slicing adds -SHARED to the label.
  serving:
    label: nvidia.com/gpu.product
    values: [Tesla-T4, Tesla-T4-SHARED]
    gpus: 1
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    runtimeClassName: ""

api:
  replicas: 2
  pool: general
  cpu: 250m
  memory: 2Gi
  disk: 10Gi
  serviceType: ClusterIP

jobs:
  # How often one worker is started again after it failed. Evictions do not count, and bad input is never retried.
  retries: 3
  # How long a finished Job and its pods stay. Results and logs are in the bucket, and stay for good.
  keepSeconds: 86400
  # More variables for every worker, such as HTTPS_PROXY and NO_PROXY.
  env: {}
  # A Secret whose keys become variables of the workers that download, such as HF_TOKEN or PEXELS_API_KEY.
  envSecret: ""
  # Where downloaded models stay. Give a claim, or a class with ReadWriteMany to make one from.
  # With neither, each pod downloads to its own disk.
  modelCache:
    existingClaim: ""
    storageClass: ""
    storage: 100Gi

# What every kind of worker has unless it says otherwise.
workerDefaults:
  enabled: true
  pool: general
  cpu: "1"
  memory: 2Gi
  disk: 10Gi
  # /dev/shm, which counts as memory.
  sharedMemory: 256Mi
  # The most pods of one job at a time.
  parallelism: 32
  # Whether it gets the model cache and may reach port 443 outside the cluster.
  downloads: false

# `image` is the NAME in REGISTRY/pitviper-NAME:TAG.
workers:
  driver: {image: api, cpu: 500m, memory: 4Gi}
  core: {image: api, memory: 4Gi}
  bggen: {image: bggen, disk: 5Gi}
  photos: {image: bggen, downloads: true}
  flux: {image: bggen, pool: training, cpu: "4", memory: 48Gi, disk: 40Gi, parallelism: 2, downloads: true}
  render: {image: render, disk: 5Gi}
  analyzer: {image: analyzer, memory: 4Gi, parallelism: 16, downloads: true}
  trainer: {image: trainer, pool: training, cpu: "8", memory: 24Gi, disk: 30Gi, sharedMemory: 8Gi, downloads: true}
  yolo: {image: yolo, pool: training, cpu: "8", memory: 32Gi, disk: 30Gi, sharedMemory: 8Gi, downloads: true}
  rfdetr: {image: rfdetr, pool: training, cpu: "8", memory: 32Gi, disk: 30Gi, sharedMemory: 8Gi, downloads: true}
  detectron2: {image: detectron2, pool: training, cpu: "8", memory: 32Gi, disk: 30Gi, sharedMemory: 8Gi, downloads: true}
  export: {image: trainer, memory: 4Gi}
  tensorrt: {image: tensorrt, pool: serving, cpu: "2", memory: 8Gi}

inference:
  enabled: true
  # A trained model in the bucket, as in s3://pitviper/runs/first/model. A Job promotes it; with Triton, that Job first
  # builds its TensorRT FP16 engine and checks it. `shipped` does so for the detector that comes with Pitviper.
  # Empty: promote by hand. Until the first promotion, that detector answers, on the service's own CPU.
  model: ""
  engine:
    # Frames in the bucket on which the engine must agree with the model. Empty means drawn ones.
    data: ""
    # The largest frame that the engine takes.
    size: 640x512
  pool: serving
  cpu: "1"
  memory: 2Gi
  disk: 4Gi
  serviceType: ClusterIP
  # Used when autoscaling is off.
  replicas: 1
  autoscaling:
    enabled: true
    minReplicas: 1
    maxReplicas: 4
    cpuPercent: 70
    # Also scale on open streams. It needs pitviper_serve_streams in the custom metrics API; 0 leaves it out.
    streamsPerReplica: 0
  # Keep alarm frames in the bucket: the cameras' in alarms/cameras, and each other pod's in alarms/POD. Each folder is
  # bounded, but those of pods that are gone stay until you, or a lifecycle rule, remove them.
  alarms: false
  # Zones to ignore, by stream, as in {north: [{points: [0, 0.8, 1, 1]}]}.
  zones: {}
  # Cameras that the service reads itself, in one pod of their own, as in
  # {north: {source: "rtsp://viewer@camera.example.com/stream1", password_env: NORTH_PASSWORD}}.
  cameras: {}
  # A Secret whose keys are those password variables.
  cameraSecret: ""
  # Run the cameras' pod even without cameras, for clients that send it their streams.
  cameraPod: false
  # The volume on which that pod keeps its alarms, clips and verdicts. It outlives `helm uninstall`. It must be block
  # storage, not NFS, and a fifth larger than history.max_mb. Every other pod's alarms last only as long as the pod.
  state:
    existingClaim: ""
    # Empty means the cluster's default.
    storageClass: ""
    storage: 8Gi
  # `history` and `delivery` are those of serve's configuration, as in {max_mb: 5000} and
  # {receivers: {tower: {url_env: TOWER_URL}}}.
  history: {}
  delivery: {}
  # A Secret whose keys are the variables that `delivery` names, or simply PITVIPER_WEBHOOK and PITVIPER_MQTT.
  deliverySecret: ""

# A sidecar of each inference pod. Without it, ONNX Runtime runs in the service's own process.
triton:
  enabled: true
  # The tensorrt image is built on this one. Change both together, and build the engine again.
  image: nvcr.io/nvidia/tritonserver:26.12-py3
  cpu: "1"
  memory: 6Gi
  disk: 2Gi

# Each entry that has a host gets an Ingress. `grpc` ones need your controller's annotation for gRPC back ends.
ingress:
  className: ""
  # Required with any host, as requests carry the token.
  tlsSecret: ""
  api: {host: "", annotations: {}}
  inferenceHttp: {host: "", annotations: {}}
  inferenceGrpc: {host: "", annotations: {}}

networkPolicy:
  enabled: true
  # Who may reach the API and the inference service, beside the pods of this namespace, as NetworkPolicy peers.
  # An ingress or a load balancer needs an entry.
  clients: []
  # Who may scrape metrics, beside the pods of this namespace.
  scrapers: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  # Where Kubernetes' own API listens.
  kubernetesPorts: [443, 6443, 8443]
  # More egress rules for every pod, as for a proxy.
  extraEgress: []

monitoring:
  # ConfigMaps for Grafana's dashboard sidecar.
  dashboards: true
  dashboardLabels: {grafana_dashboard: "1"}
  # PodMonitors and a PrometheusRule, if the cluster has the Prometheus operator. If not, the rules go into a ConfigMap.
  prometheus: true
  # What your Prometheus selects them by, as in {release: kube-prometheus-stack}.
  prometheusLabels: {}
