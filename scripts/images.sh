#!/bin/sh
# images.sh REGISTRY TAG [NAME...]: builds these images, or all, as REGISTRY/pitviper-NAME:TAG.
#
#   BUILDER     docker (the default), podman or buildah, with any options of its own
#   BASE        another base image
#   PLATFORM    the nodes' platform: linux/amd64 by default, whatever this machine's is
#   BUILD_ARGS  more options for each build
#   PUSH=0      do not push
set -eu
cd "$(dirname "$0")/.."
if [ $# -lt 2 ] || [ -z "$1" ]; then
    echo "Name the registry that your cluster pulls from: make images REGISTRY=registry.example.com/team" >&2
    exit 2
fi
registry=${1%/} tag=$2
shift 2
[ $# -gt 0 ] || set -- api bggen render analyzer trainer inference tensorrt

dockerfile() {
    case $1 in
    api) echo deploy/images/Dockerfile.api ;;
    bggen | render | analyzer | trainer | inference) echo "services/$1/Dockerfile" ;;
    yolo | rfdetr | detectron2 | tensorrt) echo "services/trainer/Dockerfile.$1" ;;
    *)
        echo "$1: no such image; docs/cluster.md lists them" >&2
        exit 2
        ;;
    esac
}

for name; do dockerfile "$name" >/dev/null; done
for name; do
    case $name in
    tensorrt) base=${TRITON_IMAGE:-$(sed -n 's/^ *image: \(.*tritonserver.*\)/\1/p' deploy/helm/pitviper/values.yaml)} ;;
    detectron2) base=${CONDA_BASE:-} ;;
    *) base=${BASE:-} ;;
    esac
    image=$registry/pitviper-$name:$tag
    # shellcheck disable=SC2086
    ${BUILDER:-docker} build --platform "${PLATFORM:-linux/amd64}" ${BUILD_ARGS:-} ${base:+--build-arg "BASE=$base"} \
        --file "$(dockerfile "$name")" --tag "$image" .
    [ "${PUSH:-1}" = 0 ] || ${BUILDER:-docker} push "$image"
done
