# For a cluster without GPUs: training on CPUs, ONNX Runtime in place of Triton, and neither FLUX nor TensorRT.

pools:
  training: {label: "", values: [], gpus: 0, tolerations: [], runtimeClassName: ""}
  serving: {label: "", values: [], gpus: 0, tolerations: [], runtimeClassName: ""}

workers:
  trainer: {cpu: "2", memory: 6Gi, disk: 10Gi, sharedMemory: 1Gi}
  yolo: {cpu: "2", memory: 12Gi, disk: 10Gi, sharedMemory: 2Gi}
  rfdetr: {cpu: "2", memory: 12Gi, disk: 10Gi, sharedMemory: 2Gi}
  detectron2: {cpu: "2", memory: 12Gi, disk: 10Gi, sharedMemory: 2Gi}
  flux: {enabled: false}
  tensorrt: {enabled: false}

triton:
  enabled: false
