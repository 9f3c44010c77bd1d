import { evictable, readCheckpoint, readCheckpoints, removeCheckpoint, type Checkpoint } from './checkpoints.js';
import type { Hypervisor } from './hypervisor.js';
import { listClusters } from './inventory.js';
import { withLease } from './lease.js';
import { destroy } from './lifecycle.js';

export interface Garbage {
  readonly kind: 'cluster' | 'checkpoint' | 'folder';
  readonly name: string;
  readonly reason: string;
  readonly remove: () => Promise<void>;
}

/** What nobody will use again, and the checkpoints that `also` gives up. */
export async function findGarbage(
  hypervisor: Hypervisor,
  also: { installs?: boolean; named?: readonly string[] },
): Promise<Garbage[]> {
  const garbage: Garbage[] = [];
  for (const { state, standing } of await listClusters(hypervisor)) {
    if (standing !== 'abandoned' && standing !== 'expired') continue;
    const reason = standing === 'expired' ? `it expired at ${state.expiresAt}` : 'the command that built it has died';
    garbage.push({
      kind: 'cluster',
      name: state.name,
      reason,
      remove: () => withLease(hypervisor, state.name, () => destroy(hypervisor, state)),
    });
  }

  const checkpoints = await readCheckpoints(hypervisor);
  const reasons = new Map<string, string>();
  const mark = (each: readonly Checkpoint[], reason: string): void =>
    each.forEach(({ name }) => reasons.set(name, reason));
  mark(evictable(checkpoints, Date.now()), 'it is old');
  if (also.installs)
    mark(
      checkpoints.filter(({ installKey }) => installKey !== null),
      'as asked',
    );
  mark(await Promise.all((also.named ?? []).map((name) => readCheckpoint(hypervisor, name))), 'as asked');
  for (const [name, reason] of reasons)
    garbage.push({ kind: 'checkpoint', name, reason, remove: () => removeCheckpoint(hypervisor, name) });

  const { host, dataDir } = hypervisor;
  const halfRemoved = await host.run(['find', dataDir, '-maxdepth', '1', '-name', 'removed-*', '-cmin', '+60']);
  for (const name of halfRemoved.stdout.split('\n').filter(Boolean)) {
    garbage.push({
      kind: 'folder',
      name,
      reason: 'its removal was cut short',
      remove: async () => void (await host.run(['rm', '-rf', name])),
    });
  }
  return garbage;
}
