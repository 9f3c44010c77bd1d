#!/bin/sh
# Usage: supervise.sh SIZE COMMAND [ARGUMENT...]
#
# Runs a command for as long as stdin stays open. sshd leaves a quiet process running when its channel or connection
# closes, and refuses to pass signals to root's, so the end of stdin is the one message that always arrives.
# The first SIZE bytes of stdin are the command's input, in base64. This shell must be the leader of its session.

# Taking all input first leaves stdin free to be watched even if the command reads none, and no command ever acts on
# half of its input. It stays in memory because it may be a secret.
virtsoak_input=
if [ "$1" -gt 0 ]; then
  virtsoak_input=$(head -c "$1")
  [ "${#virtsoak_input}" -eq "$1" ] || exit 125
fi
shift

# Programs such as timeout move to a process group of their own. Only a daemon leaves the session.
# Leaves in $alive the number of its processes, the caller included.
signal_session() {
  signal=$1
  alive=0
  for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" || continue
    # shellcheck disable=SC2086 # The fields after the name are state, parent, group and session.
    set -- ${stat##*) }
    if [ "$4" != $$ ] || [ "$1" = Z ]; then continue; fi
    alive=$((alive + 1))
    [ "$3" = $$ ] || kill -s "$signal" -- "-$3"
  done
  kill -s "$signal" 0
}

# exec, so that a name such as echo means the program and not this shell's builtin.
start() {
  if [ -n "$virtsoak_input" ]; then
    printf %s "$virtsoak_input" 2>/dev/null | base64 -d 2>/dev/null | (exec "$@")
  else
    (exec "$@")
  fi
}

exec 3<&0 </dev/null
{
  read -r _ <&3
  trap '' TERM
  signal_session TERM
  sleep 0.1
  signal_session 0
  [ "$alive" -eq 1 ] || sleep 2
  signal_session KILL
} >/dev/null 2>&1 &
exec 3<&- 4>&1

# Both outputs pass through cat, so that the watcher stays for as long as any child holds one of them open.
virtsoak_code=$(
  {
    {
      {
        start "$@" 3>&- 4>&- 5>&-
        echo $? >&5
      } 2>&1 >&3 | cat >&2
    } 3>&1 | cat >&4
  } 5>&1
) || virtsoak_code=$?
kill $!
# Reaped here, since the first process of a container may reap nothing.
wait $! 2>/dev/null
exit "${virtsoak_code:-137}"
