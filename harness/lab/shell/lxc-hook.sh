#!/bin/sh
# A libvirt hook. libvirt leaves a container's supervisor in the container's cgroup. On cgroup v2 a cgroup that holds a
# process cannot pass controllers down, and the guest cannot move a process that it cannot see, so move it from here.
set -eu
[ "$2" = started ] && [ -e /sys/fs/cgroup/cgroup.controllers ] || exit 0
supervisor=$(cat "/run/libvirt/lxc/$1.pid")
cgroup=/sys/fs/cgroup$(sed -n 's/^0:://p' "/proc/$supervisor/cgroup")
# libvirt passes down only the controllers that it uses, and a kubelet also needs pids.
sed 's/[^ ]*/+&/g' "$cgroup/../cgroup.controllers" >"$cgroup/../cgroup.subtree_control"
mkdir -p "$cgroup/supervisor"
echo "$supervisor" >"$cgroup/supervisor/cgroup.procs"
