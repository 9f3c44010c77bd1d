import { create } from 'xmlbuilder2';
import type { GuestLayout, Layout } from './layout.js';

/** How a distro wants its containers started. */
export interface ContainerBoot {
  readonly init: string;
  /** Folders of the host that every guest can read, by their path in the guest. */
  readonly shares: Readonly<Record<string, string>>;
}

/** A name within the cluster's domain. */
export type DnsRecord = readonly [name: string, address: string];

const cpuPeriodMicros = 100_000;

export const document = (root: object): string => create(root).end({ headless: true, prettyPrint: true });
const prefixOf = (layout: Layout): string | undefined => layout.network.cidr.split('/')[1];

export function ownership({ cluster, owner }: Layout): object {
  return { 'virtsoak:owner': { '@xmlns:virtsoak': 'urn:virtsoak:owner:1', '@cluster': cluster, '@id': owner } };
}

/** The kernel takes at most this many bytes as the path of a loop device's file, so disks have short names. */
export const longestDiskPath = 63;

export function disksDirOf(dataDir: string, { owner }: Layout): string {
  return `${dataDir}/disks/${owner.slice(0, 8)}`;
}

export function diskFile(guest: GuestLayout, index: number): string {
  return `${guest.address.split('.').at(-1)}-${index}.img`;
}

/** What every network has. `names` gives the address of each further name in the cluster's domain. */
export function networkElement(layout: Layout, names: readonly DnsRecord[]): object {
  const { name, uuid, bridge, gateway, dnsDomain } = layout.network;
  const records = [...layout.guests.map((guest) => [guest.name, guest.address] as const), ...names];
  return {
    name,
    uuid,
    metadata: ownership(layout),
    // Spanning tree would hold each new port back, and there is no loop to find.
    bridge: { '@name': bridge, '@stp': 'off', '@delay': 0 },
    domain: { '@name': dnsDomain, '@localOnly': 'yes' },
    dns: {
      host: [...new Set(records.map(([, address]) => address))].map((ip) => ({
        '@ip': ip,
        hostname: records.filter(([, address]) => address === ip).map(([each]) => `${each}.${dnsDomain}`),
      })),
    },
    ip: {
      '@address': gateway,
      '@prefix': prefixOf(layout),
      dhcp: {
        host: layout.guests.map((guest) => ({ '@mac': guest.mac, '@name': guest.name, '@ip': guest.address })),
      },
    },
  };
}

/** Further names of guests, by guest, as names with their addresses. */
export function aliasRecords(layout: Layout, aliases: Readonly<Record<string, readonly string[]>>): DnsRecord[] {
  return layout.guests.flatMap(({ name, address }) => (aliases[name] ?? []).map((alias) => [alias, address] as const));
}

/** A network with no way out. `aliases` are further names of guests, by guest. */
export function networkXml(layout: Layout, aliases: Readonly<Record<string, readonly string[]>>): string {
  return document({ network: networkElement(layout, aliasRecords(layout, aliases)) });
}

export function containerXml(layout: Layout, guest: GuestLayout, disksDir: string, boot: ContainerBoot): string {
  const disks = guest.disks
    .map((disk, index) => ({
      '@type': 'file',
      driver: { '@type': 'loop', '@format': 'raw' },
      source: { '@file': `${disksDir}/${diskFile(guest, index)}` },
      target: { '@dir': disk.mount ?? '' },
    }))
    // A mount point must come after the one that holds it.
    .sort((a, b) => a.target['@dir'].length - b.target['@dir'].length);
  const shares = Object.entries(boot.shares).map(([target, source]) => ({
    '@type': 'mount',
    source: { '@dir': source },
    target: { '@dir': target },
    readonly: {},
  }));
  return document({
    domain: {
      '@type': 'lxc',
      name: guest.domain,
      uuid: guest.uuid,
      metadata: ownership(layout),
      memory: { '@unit': 'b', '#': guest.memoryBytes },
      vcpu: guest.vcpus,
      // libvirt does not hold a container to its vcpu count, so a quota does.
      cputune: { period: cpuPeriodMicros, quota: guest.vcpus * cpuPeriodMicros },
      os: { type: 'exe', init: boot.init, initarg: guest.name },
      features: { capabilities: { '@policy': 'default', mknod: { '@state': 'on' } } },
      on_reboot: 'restart',
      devices: {
        filesystem: [...disks, ...shares],
        interface: {
          '@type': 'network',
          mac: { '@address': guest.mac },
          source: { '@network': layout.network.name },
          ip: { '@address': guest.address, '@family': 'ipv4', '@prefix': prefixOf(layout) },
          route: { '@family': 'ipv4', '@address': '0.0.0.0', '@gateway': layout.network.gateway },
          guest: { '@dev': 'eth0' },
        },
        console: { '@type': 'pty' },
        // runc allows this device to every container, and fails if the guest itself may not use it.
        hostdev: { '@mode': 'capabilities', '@type': 'misc', source: { char: '/dev/net/tun' } },
      },
    },
  });
}
