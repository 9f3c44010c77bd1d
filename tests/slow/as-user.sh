#!/usr/bin/env bash
# Runs a command in HOME as a new user with sudo, who exists only in a mount namespace of the command's own.
# Usage: unshare --mount as-user.sh HOME COMMAND...
set -euo pipefail
home=$1
shift
layers=$(mktemp -d "$home.XXXX")
mkdir "$layers"/{upper,work}
mount -t overlay -o "lowerdir=/etc,upperdir=$layers/upper,workdir=$layers/work" overlay /etc
useradd --no-log-init --no-create-home --home-dir "$home" --uid 47111 --user-group tester
echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester
cd "$home"
exec setpriv --reuid tester --regid tester --init-groups --reset-env "$@"
