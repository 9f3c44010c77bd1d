#!/usr/bin/env bash
# Makes this machine fit for the lab, and does nothing when it is: it installs the system packages that are missing, and
# raises the limit on inotify instances until the next boot. It starts no service.
# Usage: setup.sh [--missing] [--tests]
#   --missing  only print the packages that are missing
#   --tests    also those that the project's tests need
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin

# Each package, with a program or file that shows it is there.
needs=(mmdebstrap:mmdebstrap e2fsprogs:mke2fs util-linux:setpriv openssh-client:ssh-keygen curl:curl
  ca-certificates:update-ca-certificates)
only_print=
for flag; do
  case $flag in
    --missing) only_print=1 ;;
    --tests)
      needs+=(shellcheck:shellcheck openssh-server:sshd libxml2-utils:xmllint xz-utils:xz bzip2:bzip2 gdisk:sgdisk
        libvirt-clients:virt-xml-validate faketime:faketime sudo:sudo iproute2:ss buildah:buildah)
      if grep -qsi '^ID.*ubuntu' /etc/os-release; then
        # Its Chromium is a snap, which brings a service. bootstrap.sh fetches Playwright's build, which loads these.
        lib=/usr/lib/x86_64-linux-gnu
        needs+=("libgtk-3-0:$lib/libgtk-3.so.0" "libnss3:$lib/libnss3.so" "libgbm1:$lib/libgbm.so.1"
          "libasound2-plugins:$lib/libasound.so.2")
      else
        needs+=('chromium:chromium chromium-browser google-chrome')
      fi
      ;;
    *) echo "setup.sh: unknown flag $flag" >&2 && exit 2 ;;
  esac
done

missing=()
for need in "${needs[@]}"; do
  # shellcheck disable=SC2086 # Any one of several programs will do.
  [[ ${need#*:} = /* && -e ${need#*:} ]] || [ -n "$(command -v ${need#*:})" ] || missing+=("${need%%:*}")
done
if [ -n "$only_print" ]; then
  [ ${#missing[@]} = 0 ] || echo "${missing[*]}"
  exit 0
fi

sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)

refuse() {
  echo "$1" >&2
  exit 3
}

install_packages() {
  command -v apt-get >/dev/null ||
    refuse "the lab and kubeadm's images need Debian or Ubuntu, with: ${missing[*]}
OpenShift on another machine (--host ssh://...), --kubeconfig, analyze and flakes need no set-up."
  [ ${#sudo[@]} = 0 ] || command -v sudo >/dev/null ||
    refuse "this needs root, and there is no sudo; as root: apt-get install sudo && usermod -aG sudo $(id -un)"
  echo "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}" >&2
  local shell=${BASH_SOURCE[0]%/*}/../harness/images/shell
  # shellcheck source=../harness/images/shell/proxy.sh
  . "$shell/proxy.sh"
  local kept=()
  [ -z "$http_proxy" ] || [ ${#sudo[@]} = 0 ] || kept=('--preserve-env=http_proxy,https_proxy,no_proxy')
  "${sudo[@]}" "${kept[@]}" bash "$shell/install-packages.sh" "${missing[@]}" >&2
}

# All containers count against root's limit, and Linux's default of 128 is too few for three nodes.
raise_inotify_limit() {
  local file=/proc/sys/fs/inotify/max_user_instances limit
  limit=$(cat "$file" 2>/dev/null) && [ "$limit" -lt 512 ] || return 0
  echo "Raising fs.inotify.max_user_instances from $limit to 1024 until the next boot." >&2
  # What is left may still do for a small cluster, and a run says so if it does not.
  "${sudo[@]}" tee "$file" <<<1024 >/dev/null ||
    echo 'That failed. In a container, run this on its host: sudo sysctl fs.inotify.max_user_instances=1024' >&2
}

[ ${#missing[@]} = 0 ] || install_packages
raise_inotify_limit
