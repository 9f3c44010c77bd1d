import path from 'node:path';
import { shippedSeed } from '../distros/kubeadm/seed.js';
import { readText, writeText } from '../host/files.js';
import { shortHash } from '../lab/cache.js';
import { pause, powerOff } from '../libvirt/power.js';
import { diskFile, disksDirOf } from '../libvirt/xml.js';
import { HarnessError, UsageError } from '../support/errors.js';
import { packageVersion } from '../support/package.js';
import { DAY, HOUR, MINUTE } from '../support/units.js';
import { all } from '../support/wait.js';
import type { Plan } from '../topology/types.js';
import type { Hypervisor } from './hypervisor.js';
import type { Ingredients } from './lifecycle.js';
import { keyFiles } from './site.js';
import { clusterDir, readEach, requireName, type ClusterState } from './state.js';

/** `checkpoint.json` in a checkpoint's folder on the hypervisor, beside the disks and keys. */
export interface Checkpoint {
  readonly format: 'virtsoak-checkpoint';
  readonly version: 1;
  readonly name: string;
  readonly createdAt: string;
  readonly usedAt: string;
  /** Set on a checkpoint of a fresh install, which any topology with the same key may start from. */
  readonly installKey: string | null;
  readonly cluster: ClusterState;
}

/** What goes with the disks: without these files nobody could get in. */
export const credentialFiles = [...keyFiles, 'kubeconfig'];

const keptInstalls = 4;
const maxAge = 30 * DAY;

/** Changes with all that shapes an install, and with nothing else: not with limits, and not with upgrade targets. */
export async function installKey(
  { name, virt, network, nodes, services }: Plan,
  { rootImage, release }: Ingredients,
): Promise<string> {
  const images = [path.basename(path.dirname(rootImage)), path.basename(release.dir)];
  return shortHash([packageVersion, name, virt, network, nodes, services, images, await shippedSeed()]);
}

export function checkpointDir({ dataDir }: Hypervisor, name: string): string {
  requireName('checkpoint', name);
  return `${dataDir}/checkpoints/${name}`;
}

export async function readCheckpoints(hypervisor: Hypervisor): Promise<Checkpoint[]> {
  const read = async (name: string): Promise<Checkpoint> => {
    const file = `${checkpointDir(hypervisor, name)}/checkpoint.json`;
    const checkpoint = JSON.parse(await readText(hypervisor.host, file)) as Checkpoint;
    if (checkpoint.version !== 1) throw new HarnessError(`${file} was written by a newer virtsoak`);
    return checkpoint;
  };
  return readEach(hypervisor, 'checkpoints', read);
}

export async function readCheckpoint(hypervisor: Hypervisor, name: string): Promise<Checkpoint> {
  const checkpoints = await readCheckpoints(hypervisor);
  const found = checkpoints.find((each) => each.name === name);
  if (found) return found;
  throw new UsageError(
    `no checkpoint ${name} on ${hypervisor.host.name}; it has ${checkpoints.map((each) => each.name).join(', ') || 'none'}`,
  );
}

function writeCheckpoint({ host }: Hypervisor, dir: string, checkpoint: Checkpoint): Promise<void> {
  return writeText(host, `${dir}/checkpoint.json`, `${JSON.stringify(checkpoint, null, 2)}\n`, { mode: 0o600 });
}

export function markUsed(hypervisor: Hypervisor, checkpoint: Checkpoint): Promise<void> {
  return writeCheckpoint(hypervisor, checkpointDir(hypervisor, checkpoint.name), {
    ...checkpoint,
    usedAt: new Date().toISOString(),
  });
}

/**
 * Saves a cluster's disks as they are at one instant, and leaves its guests off. All guests are paused before any loses
 * power, so no node's disk knows of something that another's does not.
 */
export async function saveCheckpoint(
  hypervisor: Hypervisor,
  cluster: ClusterState,
  { name, installKey: key }: Pick<Checkpoint, 'name' | 'installKey'>,
  signal: AbortSignal,
): Promise<Checkpoint> {
  const { host } = hypervisor;
  const { guests } = cluster.layout;
  const dir = clusterDir(hypervisor, cluster.name);
  const disksDir = disksDirOf(hypervisor.dataDir, cluster.layout);
  const target = checkpointDir(hypervisor, name);
  await all(guests.map((guest) => pause(host, guest)));
  await all(guests.map((guest) => powerOff(host, cluster.layout, guest)));

  // Beside the cluster's disks until it is whole, so that the cluster's teardown removes a half-made one.
  const draft = `${disksDir}/checkpoint`;
  await host.run(['sh', '-c', 'rm -rf "$1" && mkdir -m 700 "$1"', 'sh', draft], { signal });
  await copyFiles(hypervisor, dir, credentialFiles, draft);
  const disks = guests.flatMap((guest) => guest.disks.map((_, index) => diskFile(guest, index)));
  await all(
    disks.map((disk) =>
      host.run(['cp', '--reflink=auto', `${disksDir}/${disk}`, draft], { signal, timeoutMs: 60 * MINUTE }),
    ),
  );
  const now = new Date().toISOString();
  const checkpoint: Checkpoint = {
    format: 'virtsoak-checkpoint',
    version: 1,
    name,
    createdAt: now,
    usedAt: now,
    installKey: key,
    cluster,
  };
  await writeCheckpoint(hypervisor, draft, checkpoint);
  await host.run(['mv', '-T', draft, target]);
  return checkpoint;
}

/** Whether a checkpoint is of this very cluster, and not of an earlier one with its name. Restores keep the keys. */
export async function standsFor(hypervisor: Hypervisor, { name }: Checkpoint, cluster: ClusterState): Promise<boolean> {
  const keyIn = (dir: string): Promise<string> => readText(hypervisor.host, `${dir}/seed/host.pub`);
  return (await keyIn(checkpointDir(hypervisor, name))) === (await keyIn(clusterDir(hypervisor, cluster.name)));
}

export async function copyFiles(
  { host }: Hypervisor,
  from: string,
  files: readonly string[],
  to: string,
): Promise<void> {
  await host.run(['env', '-C', from, 'cp', '--parents', '--preserve=mode', ...files, to]);
}

export async function removeCheckpoint(hypervisor: Hypervisor, name: string): Promise<void> {
  const args = [checkpointDir(hypervisor, name), `${hypervisor.dataDir}/removed-${name}`];
  await hypervisor.host.run(['sh', '-c', 'rm -rf "$2" && mv -T "$1" "$2" && rm -rf "$2"', 'sh', ...args], {
    timeoutMs: 10 * MINUTE,
  });
}

export function isTooOld({ createdAt }: Checkpoint, now: number): boolean {
  return now - Date.parse(createdAt) > maxAge;
}

/**
 * The checkpoints of installs that can go: those too old to trust, and all but those of the installs used last. One
 * used within the hour may be in a running batch, and one that a user named is theirs to remove.
 */
export function evictable(checkpoints: readonly Checkpoint[], now: number): Checkpoint[] {
  const installs = checkpoints
    .filter((each) => each.installKey !== null)
    .sort((a, b) => b.usedAt.localeCompare(a.usedAt));
  const recent = [...new Set(installs.map((each) => each.installKey))].slice(0, keptInstalls);
  return installs.filter(
    (each) => now - Date.parse(each.usedAt) > HOUR && (isTooOld(each, now) || !recent.includes(each.installKey)),
  );
}
