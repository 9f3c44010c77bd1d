#!/usr/bin/env bash
# Inside the root of the stand-in for CoreOS: adds what CoreOS does around Ignition, and makes the initial RAM disk.
set -euo pipefail
write() { install -D --mode=755 /dev/stdin "$1"; }
config() { install -D --mode=644 /dev/stdin "$1"; }

useradd --create-home --shell /bin/bash --password '*' core
config /etc/sudoers.d/core <<<'core ALL=(ALL) NOPASSWD: ALL'
config /etc/ssh/sshd_config.d/core.conf <<<'AuthorizedKeysFile .ssh/authorized_keys .ssh/authorized_keys.d/ignition'
config /etc/systemd/network/80-dhcp.network <<<$'[Match]\nType=ether\n[Network]\nDHCP=ipv4'
# Debian's Ignition always relabels.
config /etc/selinux/config <<<$'SELINUX=disabled\nSELINUXTYPE=none'
write /usr/sbin/setfiles <<<$'#!/bin/sh\ncat >/dev/null'

write /usr/local/bin/coreos-boot <<'SCRIPT'
#!/bin/sh
set -eu
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key </dev/null >/dev/null || true
if grep -qw live /proc/cmdline; then
  touch /run/ostree-live
  exec echo booted the ISO
fi
if [ -e /boot/ignition.firstboot ]; then
  echo ,+ | sfdisk --quiet --force --no-reread -N 4 /dev/vda
  partx --update --nr 4 /dev/vda
  resize2fs /dev/vda4
  rm /boot/ignition.firstboot
fi
chcpu --enable "$(cat /sys/devices/system/cpu/offline)" >/dev/null
mkdir -p /sysroot
mount --bind / /sysroot
echo booted the disk
SCRIPT
config /etc/systemd/system/coreos-boot.service <<'UNIT'
[Unit]
Before=ssh.service
[Service]
Type=oneshot
ExecStart=/usr/local/bin/coreos-boot
UNIT

# A real install takes so long that the harness is sure to have seen the ISO.
write /usr/local/bin/coreos-install <<'SCRIPT'
#!/bin/bash
set -euo pipefail
until pgrep -f '^journalctl.*--follow' >/dev/null; do sleep 1; done
echo writing the disk
zstd --decompress </disk.zst | dd of=/dev/vda bs=1M iflag=fullblock conv=sparse,fsync status=none
partx --update /dev/vda
udevadm settle
mount /dev/vda4 /mnt
cp /etc/disk.ign /mnt/config.ign
umount /mnt
echo wrote the disk
systemctl reboot
SCRIPT
config /etc/systemd/system/coreos-install.service <<'UNIT'
[Unit]
ConditionKernelCommandLine=live
[Service]
ExecStart=/usr/local/bin/coreos-install
UNIT
config /etc/systemd/system/multi-user.target.d/coreos.conf <<<$'[Unit]\nWants=coreos-boot.service coreos-install.service'
config /etc/systemd/system-preset/90-coreos.preset <<'PRESET'
enable ssh.service
enable systemd-networkd.service
enable systemd-networkd-wait-online.service
enable systemd-resolved.service
disable *
PRESET
systemctl --quiet mask haproxy sshd-keygen ssh.socket getty.target ldconfig systemd-hwdb-update systemd-firstboot \
  apt-daily.timer apt-daily-upgrade.timer e2scrub_reap systemd-binfmt
systemctl --quiet disable podman-auto-update podman-restart podman podman-clean-transient netavark-dhcp-proxy || true

# The disk is larger than its image, so the backup of its partition table is not yet at its end.
config /initrd/etc/systemd/system/ignition-disks.service.d/gpt.conf <<'UNIT'
[Service]
ExecStartPre=/bin/sh -c 'udevadm settle; [ ! -e /dev/disk/by-partlabel/root ] || sgdisk --move-second-header /dev/vda; udevadm settle'
UNIT
# udev reads a table again some time after it was written. The root partition would then be gone as it is mounted.
config /initrd/etc/udev/rules.d/90-nowatch.rules <<<'KERNEL=="vda", OPTIONS:="nowatch"'
ln -s /dev/null /initrd/etc/systemd/system/systemd-vconsole-setup.service
ln -s ../run/systemd/resolve/resolv.conf /initrd/etc/resolv.conf
# The ISO cannot be written to, and the disk is mounted so that it can.
sed -i /ignition-remount-sysroot/d /usr/lib/dracut/modules.d/*ignition/module-setup.sh
version=$(ls /usr/lib/modules)
mv "/boot/vmlinuz-$version" /boot/kernel
dracut --quiet --no-hostonly --no-early-microcode --compress "zstd -1" --include /initrd / --install 'setfiles cat' \
  --modules 'base bash kernel-network-modules systemd systemd-initrd dracut-systemd systemd-networkd systemd-resolved udev-rules rootfs-block fs-lib ignition' \
  --add-drivers 'qemu_fw_cfg virtio_pci virtio_blk virtio_net virtio_rng ahci sr_mod isofs overlay ext4 xfs crc32c_generic' \
  /boot/initrd "$version"
rm -r /initrd
mkdir -p /boot/grub
touch /boot/ignition.firstboot
