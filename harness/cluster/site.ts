import { addressOf, type Site } from '../distros/site.js';
import { readText } from '../host/files.js';
import type { Host } from '../host/host.js';
import { pinnedHost } from '../host/pinned.js';
import { disksDirOf } from '../libvirt/xml.js';
import { UsageError } from '../support/errors.js';
import type { Hypervisor } from './hypervisor.js';
import { clusterDir, type ClusterState } from './state.js';

export interface OpenSite extends Site {
  /** Closes the connections to the guests. */
  close(): Promise<void>;
}

/** The files in a cluster's folder that let the harness in. A checkpoint needs them as much as its disks. */
export const keyFiles = ['client', 'seed/client.pub', 'seed/host', 'seed/host.pub'] as const;

/** Gives a cluster a key to log in with, and a host key for its guests that is known before they boot. */
export async function makeKeys({ host }: Hypervisor, dir: string, signal: AbortSignal): Promise<void> {
  await host.run(['mkdir', '-p', `${dir}/seed`], { signal });
  for (const file of ['client', 'seed/host']) {
    await host.run(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-C', 'virtsoak', '-f', `${dir}/${file}`], {
      signal,
    });
  }
  await host.run(['mv', `${dir}/client.pub`, `${dir}/seed/`], { signal });
}

export async function openSite(hypervisor: Hypervisor, { name, plan, layout }: ClusterState): Promise<OpenSite> {
  const { host, dataDir } = hypervisor;
  const dir = clusterDir(hypervisor, name);
  const privateKey = await readText(host, `${dir}/client`);
  const hostKey = await readText(host, `${dir}/seed/host.pub`);
  const guests = new Map<string, Host>(
    layout.guests.map((guest) => [
      guest.name,
      pinnedHost({
        name: guest.name,
        user: 'root',
        privateKey,
        hostKey,
        via: { host, address: addressOf({ layout }, guest.name) },
      }),
    ]),
  );
  return {
    host,
    plan,
    layout,
    dir,
    disksDir: disksDirOf(dataDir, layout),
    imagesDir: `${dataDir}/images`,
    guest(guestName) {
      const guest = guests.get(guestName);
      if (guest) return guest;
      throw new UsageError(`${name} has no node ${guestName}; it has ${[...guests.keys()].join(', ')}`);
    },
    async close() {
      await Promise.all([...guests.values()].map((guest) => guest.close()));
    },
  };
}
