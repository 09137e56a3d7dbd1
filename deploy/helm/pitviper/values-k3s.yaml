# For k3s on one machine with 8 cores, 32 GiB and one NVIDIA card. The card trains, and the CPU serves, since a pod
# holds a card whole. It needs NVIDIA's container toolkit, installed before k3s starts, and NVIDIA's device plug-in.

pools:
  # k3s gives a pod the GPU only under this runtime class.
  training: {label: "", values: [], runtimeClassName: nvidia}
  serving: {label: "", values: [], gpus: 0, tolerations: []}

api:
  replicas: 1

minio:
  memory: 2Gi

workerDefaults:
  parallelism: 4

workers:
  analyzer: {parallelism: 2}
  trainer: {cpu: "3", memory: 12Gi, sharedMemory: 2Gi}
  yolo: {cpu: "3", memory: 12Gi, sharedMemory: 2Gi}
  rfdetr: {cpu: "3", memory: 12Gi, sharedMemory: 2Gi}
  detectron2: {cpu: "3", memory: 12Gi, sharedMemory: 2Gi}
  flux: {enabled: false}
  tensorrt: {enabled: false}

inference:
  autoscaling: {enabled: false}

triton:
  enabled: false

# The Traefik that comes with k3s.
ingress:
  className: traefik
networkPolicy:
  clients:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      podSelector: {matchLabels: {app.kubernetes.io/name: traefik}}
