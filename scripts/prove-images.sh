#!/bin/sh
# prove-images.sh FOLDER [NAME...]: builds these images, or else render, api, inference and trainer, with no registry and
# no container engine. Each then does a small job as a pod would: as user 10001, on a read-only root, with an empty /tmp.
# Needs root, buildah, debootstrap and 25 GB in FOLDER, where only the base's files stay for the next time.
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
[ $# -gt 0 ] || set -- render api inference trainer
cd "$(dirname "$0")/.."
work=$(mktemp -d "$folder/build.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah="buildah --root $work/store --runroot $work/run --storage-driver vfs"

make_base() {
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
}

# run_job NAME: buildah has no read-only root, so this mounts one. The job's processes end with its own namespaces.
run_job() {
    container=$($buildah from --pull-never "localhost/pitviper-$1:proof")
    variables=$($buildah inspect --format '{{range .OCIv1.Config.Env}}{{.}} {{end}}' "$container")
    user=$($buildah inspect --format '{{.OCIv1.Config.User}}' "$container")
    root=$($buildah mount "$container")
    # shellcheck disable=SC2016
    root=$root user=$user variables=$variables shared=$work/shared unshare --mount --pid --fork sh -euc '
        mount --bind "$root" "$root"
        mount -t tmpfs tmp "$root/tmp"
        mount -t proc proc "$root/proc"
        mount --rbind /dev "$root/dev"
        mount --bind "$shared" "$root/mnt"
        [ ! -d "$root/var/lib/pitviper" ] || mount -t tmpfs state "$root/var/lib/pitviper"
        mount -o remount,bind,ro "$root"
        exec env -i $variables HOME=/tmp OMP_NUM_THREADS=1 chroot --userspec="$user" "$root" sh /mnt/image-job.sh "$0"' "$1"
    $buildah rm "$container" >/dev/null
}

install -d -o 10001 "$work/shared"
cp scripts/image-job.sh "$work/shared"
"${VENV:-.venv}/bin/pitviper" render --count 12 --size 320x256 --workers 1 --out "$work/shared/frames"
chmod -R a+rX "$work/shared"
make_base
for name; do
    make images REGISTRY=localhost TAG=proof IMAGES="$name" PUSH=0 BASE=localhost/base:1 BUILDER="$buildah" \
        BUILD_ARGS=--pull-never
    $buildah images "localhost/pitviper-$name:proof"
    run_job "$name"
    $buildah rmi "localhost/pitviper-$name:proof" >/dev/null
    echo "The $name image did its job as user 10001, on a read-only root."
done
