#!/bin/sh
# apt.sh FOLDER PROGRAM PACKAGE...: links the system's PROGRAM into FOLDER/bin. If it is missing, root installs it at once.
set -eu
folder=$1 program=$2
shift 2
if ! command -v "$program" >/dev/null; then
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        echo "The tests need $program on PATH. Install it (sudo apt-get install $*), then repeat the command." >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
fi
mkdir -p "$folder/bin"
ln -sf "$(command -v "$program")" "$folder/bin/$program"
