#!/usr/bin/env bash
# Prints the lines of a container's log files that lie past the given offsets, as `FILE OFFSET LINE`. FILE names the
# container and the file, whatever that is renamed to, and OFFSET is where its next line starts. With a COUNT it prints
# that many last lines of each file.
# Usage: container-log.sh every-SECONDS|once|COUNT FOLDER_GLOB [FILE OFFSET]...
set -u
export LC_ALL=C
shopt -s nullglob extglob
mode=$1 folders=$2
shift 2
declare -A offsets
while [ $# -gt 1 ]; do
  offsets[$1]=$2
  shift 2
done

# A line that ends past the size is still being written, and is left for the next round. It gives the offset reached.
# shellcheck disable=SC2016 # This is awk.
print_lines='at + length($0) >= size { exit }
  { at += length($0) + 1; print file, sprintf("%.0f", at), $0 }
  END { printf "%.0f", at >"/dev/stderr" }'
exec {out}>&1

# Waiting for a line that never comes costs no process, as sleep would.
exec {silence}<> <(:)

while :; do
  # shellcheck disable=SC2206 # The folders are a glob.
  files=($folders/*.log $folders/*.log.*[0-9])
  listing=
  [ ${#files[@]} = 0 ] || listing=$(stat --format='%.9W %i %s %n' -- "${files[@]}" 2>/dev/null)
  [[ $listing != *$'\n'* ]] || listing=$(sort -n <<<"$listing")
  while read -r born inode size path; do
    [ -n "$path" ] || continue
    folder=${path%/*}
    file=${folder##*/}:$inode-$born
    offset=${offsets[$file]:-0}
    [[ $mode != [0-9]* ]] || offset=$((size - $(head -c "$size" -- "$path" | tail -n "$mode" | wc -c)))
    if [ "$size" -gt "$offset" ]; then
      offsets[$file]=$(tail -c "+$((offset + 1))" -- "$path" | tr '\0' ' ' |
        awk -v file="$file" -v at="$offset" -v size="$size" "$print_lines" 2>&1 1>&"$out") || exit
    fi
  done <<<"$listing"
  [[ $mode = every-* ]] || exit 0
  read -r -t "${mode#every-}" -u "$silence"
done
