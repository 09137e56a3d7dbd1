apiVersion: v2
name: pitviper
description: Renders thermal scenes, trains drone detectors and serves them
type: application
version: 0.3.0
appVersion: "0.3.0"
# For retries per index, sidecar containers and the sleep hook.
kubeVersion: ">=1.30.0-0"
annotations:
  licenses: Apache-2.0
