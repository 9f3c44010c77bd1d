import { HarnessError } from '../support/errors.js';
import { formatDuration, MINUTE, SECOND } from '../support/units.js';
import type { Hypervisor } from './hypervisor.js';
import { clusterDir } from './state.js';

/** Long enough for a command that has lost its connection to get it back. */
const leaseMs = 5 * MINUTE;

/** Marks a cluster as in use by touching a file, so that a command on any machine can tell a live run from a dead one. */
export async function holdLease(hypervisor: Hypervisor, name: string): Promise<() => Promise<void>> {
  const file = `${clusterDir(hypervisor, name)}/lease`;
  const { host } = hypervisor;
  await host.run(['touch', file]);
  // A missed renewal is made up for by the next.
  const timer = setInterval(() => void host.run(['touch', '--no-create', file]).catch(() => undefined), 20 * SECOND);
  return async () => {
    clearInterval(timer);
    await host.run(['rm', '-f', file]);
  };
}

/** By the hypervisor's clock. */
export async function isInUse(hypervisor: Hypervisor, name: string): Promise<boolean> {
  const find = [
    'find',
    clusterDir(hypervisor, name),
    '-maxdepth',
    '1',
    '-name',
    'lease',
    '-mmin',
    `-${leaseMs / MINUTE}`,
  ];
  return (await hypervisor.host.run(find, { mayFail: true })).stdout !== '';
}

export async function requireIdle(hypervisor: Hypervisor, name: string): Promise<void> {
  if (!(await isInUse(hypervisor, name))) return;
  const since = `in the last ${formatDuration(leaseMs)}`;
  throw new HarnessError(
    `another command is using ${name}, or was killed ${since}; down --force removes it regardless`,
  );
}
