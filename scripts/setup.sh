#!/usr/bin/env bash
# Installs the system packages that the lab needs, and does nothing when they are there. The lab's own daemons live
# in its images, so no service is installed or started on this machine.
# Usage: setup.sh [--missing] [--tests]
#   --missing  only print the packages that are missing
#   --tests    also those that the project's tests need
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin

# Each package, with a program or file that shows it is there.
needs=(mmdebstrap:mmdebstrap debian-archive-keyring:/usr/share/keyrings/debian-archive-keyring.gpg e2fsprogs:mke2fs
  util-linux:setpriv openssh-client:ssh-keygen)
only_print=
for flag; do
  case $flag in
    --missing) only_print=1 ;;
    --tests) needs+=(shellcheck:shellcheck openssh-server:sshd libxml2-utils:xmllint xz-utils:xz chromium:chromium
      libvirt-clients:virt-xml-validate faketime:faketime sudo:sudo iproute2:ss) ;;
    *) echo "setup.sh: unknown flag $flag" >&2 && exit 2 ;;
  esac
done

missing=()
for need in "${needs[@]}"; do
  proof=${need#*:}
  if [[ $proof = /* ]]; then [ -e "$proof" ]; else command -v "$proof" >/dev/null; fi || missing+=("${need%%:*}")
done
[ ${#missing[@]} -gt 0 ] || exit 0
if [ -n "$only_print" ]; then
  echo "${missing[*]}"
  exit 0
fi

if ! command -v apt-get >/dev/null; then
  echo "virtsoak installs packages on Debian and Ubuntu only. Install your system's equivalents of: ${missing[*]}" >&2
  exit 3
fi

sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)
echo "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}" >&2
"${sudo[@]}" apt-get update -qq >&2 || echo 'Some package lists could not be updated; trying with those that are there.' >&2
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
