#!/bin/sh
# prepare.sh EXTRA [DEBIAN_PACKAGE...]: an image's first layer. It holds the user and every dependency, so a change of
# Pitviper's own code builds and uploads only a small layer on top.
set -eu
extra=$1
shift

if [ $# -gt 0 ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
    rm -rf /var/lib/apt/lists/*
fi
useradd --uid 10001 --user-group --create-home pitviper
python3 -m venv /opt/pitviper
/opt/pitviper/bin/pip install --no-cache-dir --no-deps --requirement "$(dirname "$0")/$extra.txt"
