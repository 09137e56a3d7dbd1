#!/bin/sh
# prove-render-image.sh FOLDER: builds the render image and runs it, with no registry and no container engine. It then
# checks that the image's frames equal those of .venv byte for byte. Needs root, buildah, debootstrap and 12 GB in FOLDER,
# where only the base's files stay for the next time.
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
work=$(mktemp -d "$folder/build.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah="buildah --root $work/store --runroot $work/run --storage-driver vfs"

[ -x "$folder/rootfs/usr/bin/python3" ] ||
    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$folder/rootfs"
base=$($buildah from scratch)
$buildah add --quiet "$base" "$folder/rootfs" /
$buildah config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$base"
if [ -n "${PIP_CERT:-}" ]; then
    $buildah copy --quiet "$base" "$PIP_CERT" /etc/pip.crt
    $buildah config --env PIP_CERT=/etc/pip.crt "$base"
fi
$buildah commit --quiet --rm "$base" localhost/base:1

make images REGISTRY=localhost TAG=proof IMAGES=render PUSH=0 BASE=localhost/base:1 BUILDER="$buildah" BUILD_ARGS=--pull-never
$buildah images

container=$($buildah from --pull-never localhost/pitviper-render:proof)
install -d -o 10001 "$work/out"
render="render --count 12 --size 320x256 --workers 1"
in_image() { $buildah run --env HOME=/tmp --volume "$work/out:/out" "$container" -- "$@"; }
[ "$(in_image id -u)" = 10001 ]
in_image python -c "import importlib.util as u; assert not u.find_spec('torch'), 'the image holds torch'"
# shellcheck disable=SC2086
in_image pitviper $render --out /out/image
# shellcheck disable=SC2086
"${VENV:-.venv}/bin/pitviper" $render --out "$work/out/here"
for shard in "$work"/out/here/*.tar; do cmp "$shard" "$work/out/image/$(basename "$shard")"; done
echo "The render image runs as user 10001, holds no torch, and renders the same bytes as this machine."
