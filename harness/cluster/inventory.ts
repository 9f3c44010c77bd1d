import { uuidsOf } from '../libvirt/virsh.js';
import type { Hypervisor } from './hypervisor.js';
import { isInUse } from './lease.js';
import { readStates, type ClusterState } from './state.js';

/** `abandoned` belonged to a command that died. That and `expired` are what `gc` removes. */
export type Standing = 'in-use' | 'kept' | 'expired' | 'abandoned';

export interface Listed {
  readonly state: ClusterState;
  readonly standing: Standing;
  readonly running: number;
}

export function standingOf(
  { kept, expiresAt }: Pick<ClusterState, 'kept' | 'expiresAt'>,
  inUse: boolean,
  now: number,
): Standing {
  if (inUse) return 'in-use';
  if (!kept) return 'abandoned';
  return expiresAt !== null && Date.parse(expiresAt) <= now ? 'expired' : 'kept';
}

export async function listClusters(hypervisor: Hypervisor): Promise<Listed[]> {
  const active = await uuidsOf(hypervisor.host, 'list', 'active');
  // Leases first: a command marks its cluster as kept before it gives up the lease.
  const leased = new Map<string, boolean>();
  for (const { name } of await readStates(hypervisor)) leased.set(name, await isInUse(hypervisor, name));
  return (await readStates(hypervisor)).map((state) => ({
    state,
    standing: standingOf(state, leased.get(state.name) ?? true, Date.now()),
    running: state.layout.guests.filter(({ uuid }) => active.has(uuid)).length,
  }));
}
