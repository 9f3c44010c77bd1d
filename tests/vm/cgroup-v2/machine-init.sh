#!/usr/bin/env bash
# The first process of a plain Debian machine on which a lab can be started. The image cache is shared with it.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin
modprobe --all 9p 9pnet_virtio loop overlay fuse tun bridge veth nf_tables
mkdir -p /images /work
mount -t 9p -o ro,cache=loose,msize=512000 images /images
mount /dev/vdb /work
ln -s /etc/virtsoak /lab
cp /lab/shell/sshd_config /etc/ssh/
systemctl --quiet disable ssh.socket containerd
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
# Each switch between processes empties an emulator's caches, so a process keeps the CPU for longer.
mount -t debugfs debugfs /sys/kernel/debug
echo 40000000 >/sys/kernel/debug/sched/base_slice_ns
echo NO_WAKEUP_PREEMPTION >/sys/kernel/debug/sched/features
exec /usr/lib/systemd/systemd
