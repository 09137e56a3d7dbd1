#!/bin/sh
# Rewrites each image's pins: what its extra needs, at the versions that constraints.txt holds and the tests ran with.
# Needs uv.
set -eu
cd "$(dirname "$0")/.."
for pins in deploy/images/constraints/*.txt; do
    extra=$(basename "$pins" .txt)
    case $extra in
    trainer) options="--python-version 3.11 --extra openvino" ;;
    # NVIDIA's base image has its own Python, and its own TensorRT, whose version is not ours to pin.
    tensorrt) options="--python-version 3.12" ;;
    *) options="--python-version 3.11" ;;
    esac
    # shellcheck disable=SC2086
    uv pip compile pyproject.toml --extra "$extra" --constraint constraints.txt $options \
        --python-platform x86_64-manylinux_2_36 --no-annotate --quiet --custom-compile-command "make constraints" \
        --no-emit-package tensorrt-cu13 --no-emit-package tensorrt-cu13-libs --no-emit-package tensorrt-cu13-bindings \
        --output-file "$pins"
done
