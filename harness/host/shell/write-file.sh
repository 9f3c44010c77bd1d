#!/bin/sh
# Usage: write-file.sh PATH MODE
#
# Replaces a file with stdin in one step. With an empty MODE, a file keeps its mode and a new one follows the umask.
set -eu
target=$1
mode=$2

if [ -z "$mode" ]; then
  mode=$(stat -L -c %a -- "$target" 2>/dev/null) || mode='=rw'
fi
folder=$(dirname -- "$target")
mkdir -p -- "$folder"
partial=$(mktemp -- "$folder/.virtsoak-XXXXXXXX")
trap 'rm -f -- "$partial"' EXIT
trap 'exit 143' TERM

# The mode is set before there is anything to read, and after opening, since it may forbid writing.
exec 3>"$partial"
chmod -- "$mode" "$partial"
cat >&3
# A guest may lose power at any moment, and must not come back with an empty file under the name.
sync -- "$partial"
mv -f -T -- "$partial" "$target"
