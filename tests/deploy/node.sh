#!/usr/bin/env bash
# The first process of a one-node cluster's own namespaces. All of the node ends when its standard input closes.
# Usage: unshare --net --mount --cgroup --pid --fork ... node.sh FOLDER ADDRESS CONTROLLER...
set -euo pipefail
folder=$1 address=$2
shift 2
[ $$ = 1 ] || { echo "this changes mounts and addresses, so it runs only in namespaces of its own" >&2; exit 1; }

hostname node
ip link set lo up
ip link add pods type bridge
ip address add "$address/24" dev pods
ip link set pods up

# The kubelet, containerd and the network plugins have fixed paths under these.
for path in /run /var/lib /var/log; do
    mount -t tmpfs tmpfs "$path"
done
mount --bind "$folder" "$folder"

# Mounted from inside the namespace, each hierarchy has the node's own cgroup as its root.
umount --recursive /sys
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
for controller in "$@"; do
    mkdir "/sys/fs/cgroup/${controller#name=}"
    mount -t cgroup -o "${controller/name=/none,name=}" cgroup "/sys/fs/cgroup/${controller#name=}"
done

# A kubelet would set these for the whole machine. Shown files with the values that it wants, it sets nothing.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
done

mount --make-rshared /  # among the node's own mounts; unshare has cut them off from the machine's
echo ready
read -r || true
