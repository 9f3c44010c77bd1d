#!/bin/sh
# Runs in a pod on each node, and asks DNS, a Service and the other nodes' pods. It prints `NAME STATE:TIME [ERROR]` when
# a state changes and at every fifth try, and `alive ADDRESS VERSION` with the first line of its list of peers.
# Usage: agent.sh busybox|rhel NAME SERVICE_ADDRESS TIME_SCALE VOLUMES [PROBE http|tcp TARGET]...
# POD_IP is in the environment.
tools=$1 name=$2 service=$3 scale=$4 volumes=$5
shift 5
peers=/host/run/peers

ask() {
  read -r began _ </proc/uptime
  error=$("$@" 2>&1 </dev/null) && state=ok || state=failed
  read -r ended _ </proc/uptime
  # The shell's word for a command that was ended at its deadline.
  error=${error#Killed}
  # In hundredths of a second.
  took=$((${ended%.*}${ended#*.} - ${began%.*}${began#*.}))
  if [ "$state" = ok ]; then
    error=
    [ $took -le $((100 * scale)) ] || state=slow
  fi
}

# shellcheck disable=SC2086 # Splitting the error puts it on one line.
tell() { echo "$1" $state:$took $error; }

keep_asking() {
  probe=$1 last='' tries=0
  shift
  while :; do
    ask "$@"
    if [ "$state" != "$last" ] || [ $((tries % 5)) = 0 ]; then tell "$probe"; fi
    last=$state tries=$((tries + 1))
    sleep "$scale"
  done
}

if [ "$tools" = busybox ]; then
  serve() { httpd -p 8080 -h /tmp/www; }
  look_up() { nslookup -type=a -timeout=$((2 * scale)) -retry=1 "$name"; }
  fetch() { wget -q -T $((2 * scale)) -O /dev/null "http://$1/"; }
  ask_http() { within wget -q -O /dev/null -- "$1"; }
  ask_tcp() { within nc "${1%:*}" "${1##*:}" -e true; }
else
  serve() { (cd /tmp/www && exec python3 -m http.server 8080) >/dev/null 2>&1 & }
  look_up() { within getent ahostsv4 "$name." || ! echo "$name was not resolved"; }
  fetch() { ask_http "http://$1/"; }
  ask_http() { within curl --silent --show-error --fail --location --globoff --output /dev/null --url "$1"; }
  # shellcheck disable=SC2016 # The inner shell expands them.
  ask_tcp() { within bash -c ': <"/dev/tcp/$1/$2"' tcp "${1%:*}" "${1##*:}"; }
fi

# The deadline also covers the lookup of the name, and an answer that never ends.
within() {
  { timeout -s KILL $((2 * scale)) "$@" 2>&1; } 2>/dev/null && return
  [ $? != 137 ] || echo "no answer in $((2 * scale))s"
  return 1
}

# One peer at a time, so that the cost does not grow with the cluster.
ask_peers() {
  while :; do
    version=none
    [ ! -e $peers ] || read -r version <$peers
    echo alive "$POD_IP" "$version"
    [ ! -e $peers ] || while read -r peer address; do
      [ -n "$address" ] || continue
      ask fetch "$address:8080"
      tell "pod-network:$peer"
      sleep "$scale"
    done <$peers
    sleep "$scale"
  done
}

set -f
trap 'exit 0' TERM
for index in $(seq "$volumes"); do
  # A pod that is not root must be able to write to its volume.
  mkdir -p "/host/volumes/$index" && chmod 1777 "/host/volumes/$index"
done
mkdir -p /tmp/www && : >/tmp/www/index.html && serve
keep_asking dns look_up &
keep_asking service fetch "$service" &
while [ $# -gt 0 ]; do
  keep_asking "$1" "ask_$2" "$3" &
  shift 3
done
ask_peers &
wait
