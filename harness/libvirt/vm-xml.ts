import type { Disk } from '../topology/types.js';
import type { GuestLayout, Layout } from './layout.js';
import { attachmentOf } from './vm-disks.js';
import { type DnsRecord, document, networkElement, ownership } from './xml.js';

export interface VmSettings {
  readonly virt: 'kvm' | 'qemu';
  /** The storage pool that holds the disks and `iso`. */
  readonly pool: string;
  /** The folder on the hypervisor to which serial consoles are logged. */
  readonly consoleDir: string;
  /** The volume that a guest boots while its own disk is empty. */
  readonly iso?: string;
}

const sectorBytes = 512;

/** Clusters share a pool, so the name starts with the domain's. */
export function volumeName(guest: GuestLayout, index: number): string {
  return `${guest.domain}-${index}.qcow2`;
}

/** An empty volume for each of a guest's disks, which takes room as it is written. */
export function volumeXmls(guest: GuestLayout): string[] {
  return guest.disks.map(({ sizeBytes }, index) =>
    document({
      volume: {
        name: volumeName(guest, index),
        capacity: { '@unit': 'bytes', '#': Math.ceil(sizeBytes / sectorBytes) * sectorBytes },
        allocation: { '@unit': 'bytes', '#': '0' },
        target: { format: { '@type': 'qcow2' } },
      },
    }),
  );
}

function diskElement(guest: GuestLayout, disk: Disk, index: number, pool: string): object {
  const { bus, target, serial } = attachmentOf(disk, guest.disks.slice(0, index));
  return {
    '@type': 'volume',
    '@device': 'disk',
    driver: { '@name': 'qemu', '@type': 'qcow2', '@discard': 'unmap', ...(disk.cache && { '@cache': disk.cache }) },
    source: { '@pool': pool, '@volume': volumeName(guest, index) },
    target: { '@dev': target, '@bus': bus },
    serial,
    ...(disk.iops !== undefined && { iotune: { total_iops_sec: disk.iops } }),
    ...(index === 0 && { boot: { '@order': 1 } }),
    // Left to itself, libvirt adds a controller of another model for every seven disks.
    ...(bus === 'scsi' && { address: { '@type': 'drive', '@controller': 0, '@bus': 0, '@target': 0, '@unit': index } }),
  };
}

function cdromElement(guest: GuestLayout, pool: string, iso: string): object {
  const { bus, target } = attachmentOf({ bus: 'sata' }, guest.disks);
  return {
    '@type': 'volume',
    '@device': 'cdrom',
    driver: { '@name': 'qemu', '@type': 'raw' },
    source: { '@pool': pool, '@volume': iso },
    target: { '@dev': target, '@bus': bus },
    readonly: {},
    // After the disk, or the reboot that ends an install would start it again.
    boot: { '@order': 2 },
  };
}

export function vmXml(layout: Layout, guest: GuestLayout, { virt, pool, consoleDir, iso }: VmSettings): string {
  const disks = guest.disks.map((disk, index) => diskElement(guest, disk, index, pool));
  const hasScsi = guest.disks.some(({ bus }) => bus === 'scsi');
  return document({
    domain: {
      '@type': virt,
      name: guest.domain,
      uuid: guest.uuid,
      metadata: ownership(layout),
      memory: { '@unit': 'b', '#': guest.memoryBytes },
      vcpu: guest.vcpus,
      os: { type: { '@arch': 'x86_64', '@machine': 'q35', '#': 'hvm' } },
      features: { acpi: {}, apic: {} },
      // QEMU's default model lacks x86-64-v2, without which CoreOS does not boot.
      cpu: { '@mode': virt === 'kvm' ? 'host-passthrough' : 'maximum' },
      clock: { '@offset': 'utc' },
      on_reboot: 'restart',
      devices: {
        disk: iso === undefined ? disks : [...disks, cdromElement(guest, pool, iso)],
        ...(hasScsi && { controller: { '@type': 'scsi', '@index': 0, '@model': 'virtio-scsi' } }),
        interface: {
          '@type': 'network',
          mac: { '@address': guest.mac },
          source: { '@network': layout.network.name },
          model: { '@type': 'virtio' },
        },
        // Appended to, so that a power cycle keeps the last words of the boot before it.
        serial: { '@type': 'pty', log: { '@file': `${consoleDir}/${guest.domain}-serial.log`, '@append': 'on' } },
        rng: { '@model': 'virtio', backend: { '@model': 'random', '#': '/dev/urandom' } },
      },
    },
  });
}

/** A network that reaches out through the hypervisor. A name such as `*.apps` stands for all names below it. */
export function natNetworkXml(layout: Layout, names: readonly DnsRecord[]): string {
  const isWildcard = ([name]: DnsRecord): boolean => name.startsWith('*.');
  // libvirt's own DNS elements have no wildcards.
  const options = names
    .filter(isWildcard)
    .map(([name, address]) => ({ '@value': `address=/${name.slice(2)}.${layout.network.dnsDomain}/${address}` }));
  const plain = names.filter((record) => !isWildcard(record));
  return document({
    network: {
      '@xmlns:dnsmasq': 'http://libvirt.org/schemas/network/dnsmasq/1.0',
      ...networkElement(layout, plain),
      forward: { '@mode': 'nat' },
      ...(options.length > 0 && { 'dnsmasq:options': { 'dnsmasq:option': options } }),
    },
  });
}
