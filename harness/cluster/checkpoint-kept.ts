import { distroOf } from '../distros/catalog.js';
import { waitForGuests } from '../distros/guests.js';
import type { Work } from '../lab/cache.js';
import { powerOn } from '../libvirt/power.js';
import { all } from '../support/wait.js';
import { discardDraft, saveCheckpoint } from './checkpoints.js';
import type { Hypervisor } from './hypervisor.js';
import { openSite } from './site.js';
import type { ClusterState } from './state.js';

/** Takes a checkpoint of a cluster that is to go on running. Its guests are started again even if that fails. */
export async function checkpointAndResume(
  hypervisor: Hypervisor,
  state: ClusterState,
  name: string,
  { signal, say }: Work,
): Promise<void> {
  const site = await openSite(hypervisor, state);
  const { guests } = state.layout;
  try {
    say(`stopping ${state.name} and copying its disks; if this is killed, the same command starts it again`);
    try {
      await saveCheckpoint(hypervisor, state, { name, installKey: null }, signal);
    } finally {
      await all(guests.map((guest) => powerOn(hypervisor.host, state.layout, guest)));
      // Only a save that failed leaves one.
      await discardDraft(hypervisor, state);
    }
    say(`${name} is saved; waiting for ${state.name} to work again`);
    await waitForGuests(site, signal);
    await distroOf(state.plan).drive(site).waitUntilRestored(signal);
  } finally {
    await site.close();
  }
}
