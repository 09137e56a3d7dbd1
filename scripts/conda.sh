#!/bin/sh
# conda.sh FOLDER PACKAGE...: an environment of conda-forge's builds.
set -eu
folder=$1
shift
if ! command -v micromamba >/dev/null; then
    echo "This takes programs from conda-forge. Install micromamba, then repeat the command." >&2
    exit 1
fi
echo "Installing $* into $folder."
micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >/dev/null
