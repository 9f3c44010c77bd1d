import { distroOf } from '../distros/catalog.js';
import { switchPower, waitForGuests } from '../distros/power.js';
import { powerOn } from '../libvirt/power.js';
import type { Context } from '../support/context.js';
import { messageOf, UsageError } from '../support/errors.js';
import { all } from '../support/wait.js';
import { discardDraft, saveCheckpoint } from './checkpoints.js';
import { connect, type ConnectedInfrastructure } from './connect.js';
import type { Hypervisor } from './hypervisor.js';
import { namesIn, updateState, type ClusterState } from './state.js';

/** Has all guests run again, whether they are off, paused or running, and waits until the cluster works. */
export async function resume(
  hypervisor: Hypervisor,
  state: ClusterState,
  signal: AbortSignal,
  mend?: (infra: ConnectedInfrastructure) => Promise<void>,
): Promise<void> {
  const infra = await connect(hypervisor, state);
  try {
    await all(state.layout.guests.map(({ name }) => switchPower(infra, name, powerOn, signal)));
    // Only a save that did not finish leaves one.
    await discardDraft(hypervisor, state);
    try {
      await waitForGuests(infra, signal);
      await mend?.(infra);
      await distroOf(state.plan).drive(infra).waitUntilRestored(signal);
    } finally {
      // A cluster that was given its time and does not work is broken, and must be open to whoever looks into that.
      if (!signal.aborted) await updateState(hypervisor, state.name, { stoppedFor: undefined });
    }
  } finally {
    await infra.close();
  }
}

/** Takes a checkpoint of a cluster that is to go on running. Its guests are started again even if that fails. */
export async function checkpointAndResume(
  hypervisor: Hypervisor,
  state: ClusterState,
  name: string,
  { signal, say }: Context,
): Promise<void> {
  if (state.release === null)
    throw new UsageError(`the install of ${state.name} did not finish, so there is nothing to go back to`);
  if ((await namesIn(hypervisor, 'checkpoints')).includes(name)) {
    throw new UsageError(
      `there is already a checkpoint ${name}; choose another --name, or remove it with gc --checkpoint ${name}`,
    );
  }
  say(`stopping ${state.name} and copying its disks`);
  await updateState(hypervisor, state.name, { stoppedFor: name });
  try {
    await saveCheckpoint(hypervisor, state, { name, installKey: null }, signal);
  } catch (error) {
    await resume(hypervisor, state, signal).catch((also: unknown) => {
      if (!signal.aborted) say(`${state.name} did not come back either: ${messageOf(also)}`);
    });
    throw error;
  }
  say(`${name} is saved; waiting for ${state.name} to work again`);
  await resume(hypervisor, state, signal);
}
