import { create } from 'xmlbuilder2';
import type { GuestLayout, Layout } from './layout.js';

/** How a distro wants its containers started. */
export interface ContainerBoot {
  readonly init: string;
  /** Folders of the host that every guest can read, by their path in the guest. */
  readonly shares: Readonly<Record<string, string>>;
}

const cpuPeriodMicros = 100_000;

const document = (root: object): string => create(root).end({ headless: true, prettyPrint: true });
const prefixOf = (layout: Layout): string | undefined => layout.network.cidr.split('/')[1];

function ownership({ cluster, owner }: Layout): object {
  return { 'virtsoak:owner': { '@xmlns:virtsoak': 'urn:virtsoak:owner:1', '@cluster': cluster, '@id': owner } };
}

export function diskFile(guest: GuestLayout, index: number): string {
  return `${guest.name}-${index}.img`;
}

/** A network with no way out. `aliases` are further names of guests, by guest. */
export function networkXml(layout: Layout, aliases: Readonly<Record<string, readonly string[]>>): string {
  const { name, uuid, bridge, gateway, dnsDomain } = layout.network;
  return document({
    network: {
      name,
      uuid,
      metadata: ownership(layout),
      // Spanning tree would hold each new port back, and there is no loop to find.
      bridge: { '@name': bridge, '@stp': 'off', '@delay': 0 },
      domain: { '@name': dnsDomain, '@localOnly': 'yes' },
      dns: {
        host: layout.guests.map((guest) => ({
          '@ip': guest.address,
          hostname: [guest.name, ...(aliases[guest.name] ?? [])].map((each) => `${each}.${dnsDomain}`),
        })),
      },
      ip: {
        '@address': gateway,
        '@prefix': prefixOf(layout),
        dhcp: {
          host: layout.guests.map((guest) => ({ '@mac': guest.mac, '@name': guest.name, '@ip': guest.address })),
        },
      },
    },
  });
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
