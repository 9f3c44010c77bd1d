#!/usr/bin/env bash
# Stays outside the lab's namespaces for as long as the lab lives, and removes what they cannot take with them.
# The lab lives while a command holds a shared lock on the lease, or a cluster exists.
# Takes the arguments of launch.sh, and inherits its lock on RUN_DIR/alive as descriptor 7.
set -euo pipefail
run=$1 lab=$2
here=$(dirname "$(realpath "$0")")
cd /

remove_cgroups() {
  [ -e "$run/cgroups" ] || return 0
  local cgroup
  while read -r cgroup; do
    [ -d "$cgroup" ] || continue
    # A paused guest cannot die until it thaws.
    find "$cgroup" -name freezer.state -exec sh -c 'echo THAWED >"$1"' - {} \; 2>/dev/null || true
  done <"$run/cgroups"
  while read -r cgroup; do
    for _ in $(seq 600); do
      [ -d "$cgroup" ] || break
      find "$cgroup" -depth -type d -delete 2>/dev/null || sleep 0.1
    done
  done <"$run/cgroups"
  rm "$run/cgroups"
}

# A child of this process's own cgroup in each hierarchy, so that the guests stay under the caller's limits.
make_cgroups() {
  local controllers own mount cgroup
  while IFS=: read -r _ controllers own; do
    if [ -z "$controllers" ]; then
      mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) || continue
    else
      mount=$(findmnt --noheadings --first-only --types cgroup --options "$controllers" --output TARGET) || continue
    fi
    cgroup=$mount${own%/}/virtsoak-${run##*/}
    echo "$cgroup" >>"$run/cgroups"
    mkdir -p "$cgroup"
    if [ -e "$cgroup/cpuset.cpus" ] && [ -n "$controllers" ]; then
      cat "$cgroup/../cpuset.cpus" >"$cgroup/cpuset.cpus"
      cat "$cgroup/../cpuset.mems" >"$cgroup/cpuset.mems"
    elif [ "$mount" = /sys/fs/cgroup ] && [ -d /run/systemd/system ]; then
      # In the scope that systemd delegated. A v2 cgroup passes controllers down only while it holds no process.
      mkdir -p "$cgroup/../keeper"
      echo 0 >"$cgroup/../keeper/cgroup.procs"
      sed 's/[^ ]*/+&/g' "$cgroup/../cgroup.controllers" >"$cgroup/../cgroup.subtree_control"
    fi
  done <<<"$(cat /proc/self/cgroup)"
}

# shellcheck disable=SC2317,SC2329 # The trap calls it.
stop() {
  local status=$?
  rm -f "$run/ssh.sock"
  if [ -n "${namespaces:-}" ]; then
    # Its first process is killed, and not unshare itself, so that unshare reaps it and no zombie is left to init.
    local first
    first=$(cat "/proc/$namespaces/task/$namespaces/children" 2>/dev/null) || true
    first=${first% }
    kill -KILL "${first:-$namespaces}" 2>/dev/null || true
  fi
  remove_cgroups
  wait || true
  # The log of a lab that failed stays for launch.sh to show.
  [ "$status" != 0 ] || { rm -rf --one-file-system "$run" && rmdir --ignore-fail-on-non-empty "${run%/*}"; }
}

remove_cgroups
trap stop EXIT
trap 'exit 0' TERM INT
make_cgroups
setpriv --pdeathsig KILL unshare --mount --net --uts --ipc --pid --fork --kill-child \
  bash "$here/enter.sh" "$@" 7>&- &
namespaces=$!

exec 9<"$lab/lease"
while kill -0 "$namespaces" 2>/dev/null; do
  flock --exclusive --wait 0.5 9 7>&- || continue
  # Exiting with the lock makes the next command wait until this lab is gone, and then start its own.
  [ -n "$(ls -A "$lab/data/clusters" 2>/dev/null)" ] || exit 0
  flock --unlock 9
  sleep 1 7>&-
done
exit 1
