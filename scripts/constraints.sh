#!/bin/sh
# Rewrites constraints.txt for every platform and Python version. Needs uv. Arguments go to it: --upgrade, say.
set -eu
cd "$(dirname "$0")/.."
uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate --quiet \
    --custom-compile-command "make constraints" --output-file constraints.txt "$@"
scripts/image-constraints.sh
