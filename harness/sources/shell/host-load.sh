#!/bin/sh
# Prints the hypervisor's CPUs, the room in a folder and the load on one line. Then come its available memory, its CPU
# counters, and what libvirt says of the cluster's guests.
# Usage: host-load.sh DIR VIRSH_COMMAND...
dir=$1
shift
# Memory is read on both sides of libvirt's answer, which is slowest just before the kernel frees some by killing.
memory=$(grep '^MemAvailable:' /proc/meminfo)
# A libvirt that is away or hangs must not cost the other figures. It is asked first, so that they are fresh when they arrive.
guests=$(timeout 20 "$@" 2>/dev/null)
room=$(df --block-size=1 --output=avail "$dir" | tail -n 1)
echo "$(nproc --all) ${room:-Infinity} $(cat /proc/loadavg)"
printf '%s\n' "$memory"
grep -hE '^(MemAvailable:|cpu|procs_running)' /proc/meminfo /proc/stat
printf '%s\n' "$guests"
