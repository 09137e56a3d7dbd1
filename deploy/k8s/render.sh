#!/bin/sh
# render.sh HELM [OPTION...]: prints the chart as plain manifests. They name three Secrets and hold none, and their
# registries are examples.
set -eu
helm=$1
shift
chart=$(dirname "$0")/../helm/pitviper
triton=$(sed -n 's/^ *image: .*\(tritonserver.*\)/\1/p' "$chart/values.yaml")
echo "# Rendered from deploy/helm/pitviper by \`make manifests\`. Change the chart, and not this file."
exec "$helm" template pitviper "$chart" --skip-tests --kube-version 1.34.0 \
    --set image.registry=registry.example.com/team --set "triton.image=registry.example.com/nvidia/$triton" \
    --set auth.existingSecret=pitviper-token --set s3.existingSecret=pitviper-s3 --set tls.secretName=pitviper-tls \
    --set monitoring.dashboards=false --set monitoring.prometheus=false "$@"
