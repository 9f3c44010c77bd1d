#!/usr/bin/env bash
# The faults that act inside a guest, each with its undoing.
# Usage: fault.sh ACTION ARGUMENT...
set -euo pipefail

# On OpenShift a node's own address is on br-ex.
isolate() {
  local gateway=$1
  nft --file - <<EOF
table ip isolated {
  chain in { type filter hook prerouting priority -400; iifname { eth0, br-ex } ip saddr != $gateway drop; }
  chain out { type filter hook postrouting priority 400; oifname { eth0, br-ex } ip daddr != $gateway drop; }
}
EOF
}

rejoin() {
  # A reboot has already removed it.
  ! nft list table ip isolated >/dev/null 2>&1 || nft delete table ip isolated
}

fill() {
  local mount=$1 leave=$2 file=$3 available
  available=$(df --block-size=1 --output=avail "$mount" | tail -n 1)
  [ "$available" -le "$leave" ] || fallocate --length "$((available - leave))" "$file"
}

# Zero lifts the limit. On cgroup v1 a limit does not reach a cgroup's children, so each one gets it.
throttle() {
  local mount=$1 iops=$2 device file
  device=$(mountpoint --fs-devno "$mount")
  if [ -d /sys/fs/cgroup/blkio ]; then
    # A container may end, and take its cgroup with it, while this runs.
    find /sys/fs/cgroup/blkio -name blkio.throttle.write_iops_device | while read -r file; do
      echo "$device $iops" >"$file" || [ ! -e "$file" ]
    done
  else
    [ "$iops" != 0 ] || iops=max
    for file in /sys/fs/cgroup/*/io.max; do echo "$device wiops=$iops" >"$file"; done
  fi
}

# An empty folder stands for a file that was not there. The copy must outlast a power cut.
save() {
  local file=$1 saved=$2
  rm -rf "$saved" "$saved.new"
  mkdir "$saved.new"
  [ ! -e "$file" ] || cp -a "$file" "$saved.new/file"
  find "$saved.new" -exec sync {} +
  mv -T "$saved.new" "$saved"
}

put_back() {
  local file=$1 saved=$2
  [ -d "$saved" ] || return 0
  # A link, so that the copy is still there if this is cut short and run again.
  if [ -e "$saved/file" ]; then
    ln -f "$saved/file" "$saved/link"
    [ "$saved/link" -ef "$file" ] || mv -T "$saved/link" "$file"
  else
    rm -f "$file"
  fi
  mv -T "$saved" "$saved.new"
  rm -r "$saved.new"
}

flood() {
  local address=$1 port=$2 pause=$3
  while :; do
    { : <>"/dev/tcp/$address/$port"; } 2>/dev/null || true
    sleep "$pause"
  done
}

"$@"
