#!/bin/sh
# Makes a sparse ext4 disk of the given size: a grown copy of BASE, or else an empty one.
# Usage: make-disk.sh FILE BYTES [BASE]
set -eu
file=$1 bytes=$2 base=${3:-}
PATH=$PATH:/usr/sbin:/sbin
umask 077
if [ -n "$base" ]; then
  cp --reflink=auto --sparse=always --no-preserve=mode "$base" "$file"
  truncate --size "$bytes" "$file"
  resize2fs -f "$file"
else
  truncate --size "$bytes" "$file"
  mke2fs -q -t ext4 -m 0 "$file"
  # kubeadm refuses an etcd folder that is not empty.
  debugfs -w -R 'rmdir lost+found' "$file"
fi
# A guest's fsync then ends in the host's page cache, which outlasts any fault of the guest. With barriers it would wait
# for the whole file to reach the host's disk, and each image pull on any node would stall etcd.
# With discard, what a guest deletes leaves the file, and so its checkpoints.
tune2fs -o nobarrier,discard "$file"
