#!/bin/sh
# install.sh VENV EXTRA: Pitviper with that extra, at the pinned versions, and what Blender needs from the system.
set -eu
venv=$1 extra=$2

suits_blender() {
    # bpy has wheels for these two versions only.
    "$1" -c 'import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 13)))' 2>/dev/null
}

find_python() {
    for name in ${PYTHON:-python3.11 python3.13 python3}; do
        if suits_blender "$name"; then
            echo "$name"
            return
        fi
    done
    echo "Blender needs Python 3.11 or 3.13, and neither was found. Install one (for example with" >&2
    echo "'uv python install 3.11'), and name it if it is not on PATH: make PYTHON=/path/to/python3.11 ..." >&2
    return 1
}

if [ ! -x "$venv/bin/pip" ]; then
    python=$(find_python)
    "$python" -m venv "$venv"
elif ! suits_blender "$venv/bin/python"; then
    echo "Blender needs Python 3.11 or 3.13, and $venv has another. Remove that folder, and repeat the command." >&2
    exit 1
fi
echo "Installing pitviper[$extra] into $venv; the first time, this takes a few minutes."
"$venv/bin/pip" install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[$extra]"

# Ultralytics brings the build of OpenCV that has windows, which cannot be imported without these.
if ! "$venv/bin/python" -c 'import cv2' 2>/dev/null && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends libgl1 libglib2.0-0
fi

# Pitviper's own message names the packages, which root can install at once.
if ! problem=$("$venv/bin/python" -c 'import pitviper_render.blender.session' 2>&1); then
    problem=$(echo "$problem" | tail -n 1)
    packages=$(echo "$problem" | sed -n 's/.*apt-get install //p')
    if [ -z "$packages" ] || [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        echo "${problem#*Error: }" >&2
        exit 1
    fi
    apt-get update -qq
    # shellcheck disable=SC2086
    apt-get install -y -qq --no-install-recommends $packages
    "$venv/bin/python" -c 'import pitviper_render.blender.session'
fi
