#!/usr/bin/env bash
# Runs pytest with its temporary folders on a file system that ignores case, in a mount namespace of its own.
# Usage: mounted.sh exfat|decomposing VENV [pytest's arguments]. It needs Linux, root, FUSE, exfat-fuse and exfatprogs.
set -euo pipefail
[[ -n ${IS_UNSHARED:-} ]] || IS_UNSHARED=1 exec unshare --mount "$0" "$@"
kind=$1 bin=$(realpath "$2")/bin work=$(mktemp -d --tmpdir=/dev/shm)
shift 2
mkdir "$work/mount" "$work/backing"
trap 'umount --lazy "$work/mount"; [[ -z ${device:-} ]] || losetup --detach "$device"; rm -rf "$work"' EXIT

if [[ $kind == exfat ]]; then
  truncate --size 2G "$work/image"
  mkfs.exfat --cluster-size 4K "$work/image" >/dev/null
  device=$(losetup --find --show "$work/image")
  mount.exfat-fuse "$device" "$work/mount" >/dev/null
else
  "$bin/python" "$(dirname "$0")/decomposing.py" "$work/backing" "$work/mount"
fi
TESTS_MOUNT=$kind "$bin/pytest" --basetemp "$work/mount/tests" "$@"
