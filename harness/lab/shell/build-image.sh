#!/usr/bin/env bash
# Builds a root disk from Debian packages, as root.
# Usage: build-image.sh node|hypervisor OUT_DIR OWNER
set -euo pipefail
kind=$1 out=$2 owner=$3
umask 022
export PATH=$PATH:/usr/sbin:/sbin

case $kind in
  node)
    packages=systemd,systemd-sysv,dbus,containerd,runc,containernetworking-plugins,iptables,nftables,iproute2
    packages+=,openssh-server,procps,curl,busybox-static,etcd-server,docker-registry,haproxy
    ;;
  hypervisor)
    packages=libvirt-daemon,libvirt-daemon-driver-lxc,libvirt-daemon-driver-network,libvirt-clients,dnsmasq-base
    packages+=,iptables,nftables,iproute2,openssh-server,socat,e2fsprogs,procps
    ;;
esac

root=$out/root
trap 'rm -rf --one-file-system "$root"; chown -R "$owner" "$out"' EXIT

# Every node gets a copy of this disk, so it leaves out what only people read.
mmdebstrap --mode=root --variant=apt --include="$packages" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
  --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/info/*' trixie "$root" &
# It has mounts inside the root, so it must end before the root is removed.
trap 'kill $! 2>/dev/null; wait; exit 143' INT TERM
wait $!
rm -f "$root"/etc/ssh/ssh_host_* "$root"/etc/hostname "$root"/etc/resolv.conf
: >"$root/etc/machine-id"

# One layer of a container image: the named files of the root, with the libraries that they load.
layer() {
  local name=$1
  shift
  { printf '%s\n' "$@" && { chroot "$root" ldd "$@" 2>/dev/null || true; } | grep -o '/[^ :]*'; } | sort -u |
    chroot "$root" tar --create --dereference --hard-dereference --mtime=@0 --files-from=- 2>/dev/null >"$out/$name.tar"
}

if [ "$kind" = node ]; then
  # Packaged Kubernetes binaries may load any of these, even those that ldd calls static.
  layer base /usr/bin/busybox /lib/x86_64-linux-gnu/lib{resolv.so.2,pthread.so.0,dl.so.2}
  layer etcd /usr/bin/etcd
  layer nft /usr/sbin/nft
  chroot "$root" etcd --version | sed -n 's/^etcd Version: //p' >"$out/etcd-version"
  # Only the container image runs etcd, and a node uses one runtime shim and four CNI plugins.
  rm -f "$root"/usr/bin/{etcd,etcdutl,containerd-shim,containerd-shim-runc-v1}
  find "$root/usr/lib/cni" -type f ! -name bridge ! -name host-local ! -name loopback ! -name portmap -delete
  chroot "$root" systemctl --quiet disable etcd docker-registry haproxy
  # The first four would act on the kernel, which a container shares with its host.
  chroot "$root" systemctl --quiet mask systemd-sysctl systemd-binfmt systemd-modules-load systemd-pstore etcd \
    sshd-keygen apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer
fi

used_mib=$(du --summarize --block-size=1M "$root" | cut -f1)
mke2fs -q -t ext4 -b 4096 -i 16384 -m 0 -J size=32 -d "$root" "$out/root.img" "$((used_mib * 5 / 4 + 96))M"
