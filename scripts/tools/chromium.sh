#!/bin/sh
# The system's Chromium, which root can install at once.
set -eu
if ! command -v chromium >/dev/null; then
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        echo "The tests of the live page need chromium on PATH. Install it, then repeat the command." >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
mkdir -p "$1/bin"
ln -sf "$(command -v chromium)" "$1/bin/chromium"
