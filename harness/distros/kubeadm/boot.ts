import path from 'node:path';
import { readJsonIfThere, writeText } from '../../host/files.js';
import type { Work } from '../../lab/cache.js';
import { deliver } from '../../lab/deliver.js';
import { diskImage } from '../../lab/disk-images.js';
import type { Release } from '../../lab/release.js';
import { baseVolume } from '../../libvirt/bases.js';
import { startContainers } from '../../libvirt/containers.js';
import type { GuestLayout, Machines } from '../../libvirt/layout.js';
import { startMachines, type SavedDisks } from '../../libvirt/machines.js';
import { aliasRecords } from '../../libvirt/xml.js';
import { all } from '../../support/wait.js';
import type { Plan } from '../../topology/types.js';
import type { Store } from '../distro.js';
import { waitForGuests } from '../guests.js';
import { imageNote, type Site } from '../site.js';
import { guestAliases } from './names.js';
import { containerBoot, writeSeed } from './seed.js';
import { stageRelease } from './tools.js';

export interface Ingredients {
  /** The folder on the hypervisor with the root disk that every guest starts from. */
  readonly image: string;
  readonly release: Release;
}

export async function stageIngredients(
  { host, dataDir }: Store,
  { virt, cluster }: Plan,
  work: Work,
): Promise<Ingredients> {
  const imagesDir = `${dataDir}/images`;
  const image = await diskImage(virt === 'lxc' ? 'node' : 'machine', work);
  await deliver(host, image, imagesDir, work);
  const release = await stageRelease({ host, imagesDir }, cluster.release, work);
  for (const version of cluster.upgrades) await stageRelease({ host, imagesDir }, version, work);
  return { image: `${imagesDir}/${path.basename(image)}`, release };
}

/**
 * An emulated CPU has no flaws to mitigate, its time-stamp counter is far cheaper to read than the clock that Linux
 * would choose, and its fast string copies go byte by byte.
 */
const underEmulation =
  'mitigations=off tsc=reliable no_timer_check cryptomgr.notests clearcpuid=erms,fsrm init_on_alloc=0 preempt=none';

/** What follows the two dashes goes to the first process. */
export function kernelCommandLine(virt: Machines['virt'], { name }: GuestLayout): string {
  return ['console=ttyS0 lsm=yama audit=0', ...(virt === 'qemu' ? [underEmulation] : []), '--', name].join(' ');
}

async function bootMachines(
  site: Site,
  machines: Machines,
  image: string,
  signal: AbortSignal,
  saved?: SavedDisks,
): Promise<void> {
  const { host, layout, dir } = site;
  const medium = `${dir}/seed.tar`;
  await host.run(['tar', '--create', '--file', medium, '--directory', `${dir}/seed`, '.'], { signal });
  const [kernel = '', initrd = '', base] = await all(
    ['kernel', 'initrd', 'root.img'].map((file) => baseVolume(site, machines.pool, `${image}/${file}`, signal)),
  );
  const names = aliasRecords(layout, guestAliases);
  const commandLine = (guest: GuestLayout): string => kernelCommandLine(machines.virt, guest);
  const boot = { names, medium, base, saved, kernel: { kernel, initrd, commandLine } };
  await startMachines(host, layout, machines, boot, signal);
}

/** Saved disks hold the modules of the kernel that they first booted with, and a newer image may have another. */
async function firstImage({ host, dir, imagesDir }: Site, present: string): Promise<string> {
  const note = `${dir}/${imageNote}`;
  const name = (await readJsonIfThere<string>(host, note)) ?? path.basename(present);
  await writeText(host, note, JSON.stringify(name));
  return `${imagesDir}/${name}`;
}

/** Creates a cluster's guests, and waits until each lets the harness in. */
export async function boot(
  site: Site,
  { image, release }: Ingredients,
  signal: AbortSignal,
  saved?: SavedDisks,
): Promise<void> {
  const { host, layout, disksDir } = site;
  await writeSeed(site, release, signal);
  if (layout.machines) await bootMachines(site, layout.machines, await firstImage(site, image), signal, saved);
  else {
    const from = saved ? { copies: saved.dir } : { image: `${image}/root.img` };
    await startContainers(host, { layout, disksDir, boot: containerBoot(site), aliases: guestAliases, from }, signal);
  }
  await waitForGuests(site, signal);
}
