import path from 'node:path';
import { waitForSsh } from '../distros/kubeadm/health.js';
import { guestAliases } from '../distros/kubeadm/names.js';
import { containerBoot, writeSeed } from '../distros/kubeadm/seed.js';
import { stageRelease } from '../distros/kubeadm/tools.js';
import type { Site } from '../distros/site.js';
import type { Work } from '../lab/cache.js';
import { deliver } from '../lab/deliver.js';
import { diskImage } from '../lab/disk-images.js';
import type { Release } from '../lab/release.js';
import { provision, removeAll, type Provisioning } from '../libvirt/provision.js';
import { disksDirOf } from '../libvirt/xml.js';
import { MINUTE } from '../support/units.js';
import { all } from '../support/wait.js';
import type { Plan } from '../topology/types.js';
import type { Hypervisor } from './hypervisor.js';
import { clusterDir, type ClusterState } from './state.js';

/** What an install starts from, already on the hypervisor. */
export interface Ingredients {
  readonly rootImage: string;
  readonly release: Release;
}

/** Fetches all that a plan needs, so that a release that cannot be had is found before anything is built. */
export async function prepare({ host, dataDir }: Hypervisor, { cluster }: Plan, work: Work): Promise<Ingredients> {
  const imagesDir = `${dataDir}/images`;
  const node = await diskImage('node', work);
  await deliver(host, node, imagesDir, work);
  const release = await stageRelease({ host, imagesDir }, cluster.release, work);
  for (const version of cluster.upgrades) await stageRelease({ host, imagesDir }, version, work);
  return { rootImage: `${imagesDir}/${path.basename(node)}/root.img`, release };
}

/** Creates a claimed cluster's guests, and waits until each lets the harness in. */
export async function boot(
  site: Site,
  release: Release,
  from: Provisioning['from'],
  signal: AbortSignal,
): Promise<void> {
  const { host, layout, disksDir } = site;
  await writeSeed(site, release, signal);
  await provision(host, { layout, disksDir, boot: containerBoot(site), aliases: guestAliases, from }, signal);
  await all(layout.guests.map(({ name }) => waitForSsh(site, name, signal)));
}

/** Removes all that a cluster owns. Its state goes last, so that a teardown that fails can be done again. */
export async function destroy(hypervisor: Hypervisor, { name, layout }: ClusterState): Promise<void> {
  const { host, dataDir } = hypervisor;
  const dir = clusterDir(hypervisor, name);
  await removeAll(host, layout);
  const gone = `${dataDir}/removed-${layout.owner}`;
  const script = 'rm -rf "$1" && mv -T "$2" "$3" && rm -rf "$3"';
  await host.run(['sh', '-c', script, 'sh', disksDirOf(dataDir, layout), dir, gone], { timeoutMs: 10 * MINUTE });
}
