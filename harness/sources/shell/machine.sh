#!/usr/bin/env bash
# Prints what hardware a guest sees, and then the use of its disks every few seconds, one JSON object a line.
# Usage: machine.sh MOUNT...
set -euo pipefail

# A container has all of its host's CPUs in sight, and a quota that says how many it may use.
quota=max
if [ -e /sys/fs/cgroup/cpu.max ]; then
  read -r quota period </sys/fs/cgroup/cpu.max
elif [ -e /sys/fs/cgroup/cpu/cpu.cfs_quota_us ]; then
  quota=$(</sys/fs/cgroup/cpu/cpu.cfs_quota_us) period=$(</sys/fs/cgroup/cpu/cpu.cfs_period_us)
fi
case $quota in
  max | -1) vcpus=$(nproc) ;;
  *) vcpus=$((quota / period)) ;;
esac

hardware() {
  local mounts='' mount device memory_kib
  read -r _ memory_kib _ </proc/meminfo
  for mount; do
    device=$(mountpoint --fs-devno "$mount" 2>/dev/null) || continue
    mounts+=$(printf ',{"mount":"%s","sizeBytes":%s}' "$mount" "$(($(<"/sys/dev/block/$device/size") * 512))")
  done
  printf '{"kind":"guest","vcpus":%s,"memoryBytes":%s,"mounts":[%s]}\n' "$vcpus" "$((memory_kib * 1024))" "${mounts#,}"
}

hardware "$@"
while :; do
  df --block-size=1 --output=size,avail,target "$@" | while read -r size available mount; do
    [[ $size != [0-9]*[0-9] ]] ||
      printf '{"kind":"disk","mount":"%s","sizeBytes":%s,"availableBytes":%s}\n' "$mount" "$size" "$available"
  done
  sleep 5
done
