#!/bin/sh
# Runs a command with an empty environment, in a network namespace that has only loopback.
# Whatever the command leaves running ends with it.
namespaces="--net --pid --fork --kill-child --mount-proc"
[ "$(id -u)" = 0 ] || namespaces="--map-root-user $namespaces"
PATH="$PATH:/usr/sbin:/sbin"

if ! reason=$(unshare $namespaces ip link set lo up 2>&1); then
    echo "Skipped the real clients, which run only in a network namespace of their own: $reason"
    exit 0
fi
exec env -i PATH="$PATH" LANG=C.UTF-8 unshare $namespaces sh -c 'ip link set lo up && "$@"' - "$@"
