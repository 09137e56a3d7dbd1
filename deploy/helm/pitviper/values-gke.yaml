# For GKE Standard. Make each GPU node pool with `gpu-driver-version=latest`, and check that it is 580 or later.
# GKE installs the driver and the device plug-in itself, so it needs no GPU operator.

pools:
  training:
    label: cloud.google.com/gke-accelerator
    values: [nvidia-tesla-a100, nvidia-a100-80gb]
  serving:
    label: cloud.google.com/gke-accelerator
    values: [nvidia-tesla-t4]
