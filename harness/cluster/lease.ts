import { HarnessError } from '../support/errors.js';
import { formatDuration, MINUTE, SECOND } from '../support/units.js';
import type { Hypervisor } from './hypervisor.js';
import { clusterDir } from './state.js';

/** Long enough for a command that has lost its connection to get it back. */
const leaseMs = 5 * MINUTE;

/** By the hypervisor's clock. */
const isFresh = `[ -n "$(find "$1/lease" -mmin -${leaseMs / MINUTE} 2>/dev/null)" ]`;

/** Renews the lease that a cluster is claimed with, until the returned function gives it up. */
export function keepLease(hypervisor: Hypervisor, name: string): () => Promise<void> {
  const file = `${clusterDir(hypervisor, name)}/lease`;
  const { host } = hypervisor;
  // A missed renewal is made up for by the next.
  const timer = setInterval(
    () => void host.run(['touch', '--no-create', file]).catch(() => undefined),
    20 * SECOND,
  ).unref();
  return async () => {
    clearInterval(timer);
    await host.run(['rm', '-f', file]);
  };
}

/** Marks a cluster as in use by touching a file, so that a command on any machine can tell a live run from a dead one. */
export async function takeLease(hypervisor: Hypervisor, name: string): Promise<() => Promise<void>> {
  const dir = clusterDir(hypervisor, name);
  const script = `if ${isFresh}; then echo taken; else touch "$1/lease"; fi`;
  // The dot keeps flock from creating a file in place of a folder that has just gone.
  const { stdout } = await hypervisor.host.run(['flock', `${dir}/.`, 'sh', '-c', script, 'sh', dir]);
  if (!stdout.includes('taken')) return keepLease(hypervisor, name);
  const since = `in the last ${formatDuration(leaseMs)}`;
  throw new HarnessError(
    `another command is using ${name}, or was killed ${since}; down --force removes it regardless`,
  );
}

export async function withLease<Result>(
  hypervisor: Hypervisor,
  name: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const endLease = await takeLease(hypervisor, name);
  return work().finally(endLease);
}

export async function isInUse(hypervisor: Hypervisor, name: string): Promise<boolean> {
  return (
    (await hypervisor.host.run(['sh', '-c', isFresh, 'sh', clusterDir(hypervisor, name)], { mayFail: true })).code === 0
  );
}
