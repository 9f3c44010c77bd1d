import { writeText } from '../host/files.js';
import type { Host } from '../host/host.js';
import { scriptCommand } from '../support/script.js';
import { HarnessError, messageOf } from '../support/errors.js';
import { MINUTE } from '../support/units.js';
import { all } from '../support/wait.js';
import type { GuestLayout, Layout } from './layout.js';
import { powerOff, powerOn } from './power.js';
import { uuidsOf, virsh } from './virsh.js';
import { containerXml, diskFile, longestDiskPath, networkXml, type ContainerBoot } from './xml.js';

export interface Provisioning {
  readonly layout: Layout;
  readonly disksDir: string;
  readonly boot: ContainerBoot;
  readonly aliases: Readonly<Record<string, readonly string[]>>;
  /** A root disk that every guest starts from, or a folder with a copy of each disk. */
  readonly from: { readonly image: string } | { readonly copies: string };
}

/** Creates a layout's network, disks and domains, and starts each guest as soon as its disks are there. */
export async function provision(host: Host, what: Provisioning, signal: AbortSignal): Promise<void> {
  const { layout, disksDir, boot, aliases } = what;
  // libvirt goes on with a call whose client was killed, and teardown would then race it. So its calls get no signal.
  const define = async (command: string, uuid: string, xml: string): Promise<void> => {
    const file = `${disksDir}/${uuid}.xml`;
    await writeText(host, file, xml, { signal });
    await virsh(host, [command, file]);
  };
  await host.run(['mkdir', '-m', '700', disksDir], { signal });
  await define('net-define', layout.network.uuid, networkXml(layout, aliases));
  await virsh(host, ['net-start', layout.network.uuid]);
  await all(
    layout.guests.map(async (guest) => {
      await makeDisks(host, guest, what, signal);
      await define('define', guest.uuid, containerXml(layout, guest, disksDir, boot));
      await powerOn(host, guest);
    }),
  );
}

async function makeDisks(
  host: Host,
  guest: GuestLayout,
  { disksDir, from }: Provisioning,
  signal: AbortSignal,
): Promise<void> {
  for (const [index, { sizeBytes }] of guest.disks.entries()) {
    const name = diskFile(guest, index);
    const file = `${disksDir}/${name}`;
    if (Buffer.byteLength(file) > longestDiskPath) {
      throw new HarnessError(
        `a container's disk needs a path of at most ${longestDiskPath} bytes, and ${file} is longer`,
      );
    }
    const argv =
      'copies' in from
        ? ['cp', '--reflink=auto', `${from.copies}/${name}`, file]
        : scriptCommand('harness/libvirt/shell/make-disk.sh', [file, `${sizeBytes}`, index === 0 ? from.image : '']);
    await host.run(argv, { signal, timeoutMs: 20 * MINUTE });
  }
}

/**
 * Removes the domains and the network of a layout, and checks that they are gone. It goes by the UUIDs that were
 * recorded before they existed, so a neighbour with the same name is safe.
 */
export async function removeAll(host: Host, layout: Layout): Promise<void> {
  const { guests, network } = layout;
  const troubles: string[] = [];
  const attempt = (work: Promise<unknown>): Promise<unknown> => work.catch((error) => troubles.push(messageOf(error)));
  const remaining = async (): Promise<{ domains: GuestLayout[]; hasNetwork: boolean }> => {
    const defined = await uuidsOf(host, 'list', 'all');
    const hasNetwork = (await uuidsOf(host, 'net-list', 'all')).has(network.uuid);
    return { domains: guests.filter((guest) => defined.has(guest.uuid)), hasNetwork };
  };

  const found = await remaining();
  await all(
    found.domains.map(async (guest) => {
      await attempt(powerOff(host, layout, guest));
      await attempt(virsh(host, ['undefine', guest.uuid]));
    }),
  );
  if (found.hasNetwork) {
    if ((await uuidsOf(host, 'net-list', 'active')).has(network.uuid))
      await attempt(virsh(host, ['net-destroy', network.uuid]));
    await attempt(virsh(host, ['net-undefine', network.uuid]));
  }

  const { domains, hasNetwork } = await remaining();
  const left = [
    ...domains.map((guest) => `domain ${guest.domain}`),
    ...(hasNetwork ? [`network ${network.name}`] : []),
  ];
  if (left.length > 0) throw new HarnessError([`still on ${host.name}: ${left.join(', ')}`, ...troubles].join('\n'));
}
