import type { ClusterWith } from '../cluster/cluster.js';
import { distroOf } from '../distros/catalog.js';
import type { ManagedDriver } from '../distros/distro.js';
import { addressOf } from '../distros/infrastructure.js';
import { powerOf } from '../distros/power.js';
import { undoLeftFaults } from '../faults/injector.js';
import { platformOf } from '../libvirt/platforms.js';
import type { Context } from '../support/context.js';
import { checkpointAndResume, resume } from './checkpoint-kept.js';
import { poolOf } from './checkpoints.js';
import { connect, type ConnectedInfrastructure } from './connect.js';
import type { Hypervisor } from './hypervisor.js';
import { wasAbandoned, withLease } from './lease.js';
import { clusterDir, readState, type ClusterState } from './state.js';
import { workstationOf } from './workstation.js';

/** A cluster that virtsoak built. It lacks no capability, unless it is a registry. */
export interface ManagedCluster extends ClusterWith<(typeof managedCapabilities)[number]> {
  readonly driver: ManagedDriver;
  readonly infra: ConnectedInfrastructure;
}

export const managedCapabilities = [
  'ssh',
  'power',
  'checkpoints',
  'hypervisor',
  'etcd',
  'workstation',
  'writes',
  'probePods',
] as const;

function clusterOn(hypervisor: Hypervisor, state: ClusterState, infra: ConnectedInfrastructure): ManagedCluster {
  const { name, plan, layout } = state;
  const faultsDir = state.kept ? `${clusterDir(hypervisor, name)}/faults` : undefined;
  const driver = distroOf(plan).drive(infra);
  const storageDir = (): Promise<string> => platformOf(layout).storageDir(hypervisor, poolOf(state) ?? '');
  return {
    ...{ plan, driver, infra, etcd: driver.etcd, probePods: driver.probePods, registry: driver.registry },
    writes: true,
    ssh: { guest: infra.guest, addressOf: (node) => addressOf(infra, node) },
    workstation: workstationOf(infra, driver),
    power: powerOf(infra),
    hypervisor: { host: hypervisor.host, layout, storageDir, faultsDir },
    checkpoints: {
      save: (checkpoint, context) =>
        withLease(hypervisor, name, () => checkpointAndResume(hypervisor, state, checkpoint, context)),
    },
  };
}

export async function openCluster(hypervisor: Hypervisor, state: ClusterState): Promise<ManagedCluster> {
  return clusterOn(hypervisor, state, await connect(hypervisor, state));
}

/**
 * The state of a cluster that is about to be used. A killed checkpoint leaves its guests off, and a killed run may leave
 * faults and cordoned nodes. Such a cluster is brought back first, so that it is not blamed for that.
 */
export async function readResumed(hypervisor: Hypervisor, name: string, context: Context): Promise<ClusterState> {
  const { signal, say } = context;
  const { stoppedFor, ...state } = await readState(hypervisor, name);
  const isOfRun = stoppedFor === undefined;
  if (isOfRun && !(state.kept && state.release !== null && (await wasAbandoned(hypervisor, name)))) return state;
  const mend = async (infra: ConnectedInfrastructure): Promise<void> => {
    const cluster = clusterOn(hypervisor, state, infra);
    await undoLeftFaults(cluster, context);
    await cluster.driver.uncordonAll?.(signal);
  };
  await withLease(hypervisor, name, () => {
    say(
      isOfRun
        ? `the last command that used ${name} was killed; starting and uncordoning its nodes`
        : `${name} was stopped for the checkpoint ${stoppedFor}, whose command did not finish; starting it again`,
    );
    return resume(hypervisor, state, signal, isOfRun ? mend : undefined);
  });
  return state;
}

/** Works on a kept cluster, outside any run. */
export async function withKeptCluster<Result>(
  hypervisor: Hypervisor,
  name: string,
  context: Context,
  work: (cluster: ManagedCluster) => Promise<Result>,
): Promise<Result> {
  const cluster = await openCluster(hypervisor, await readResumed(hypervisor, name, context));
  return work(cluster).finally(() => cluster.infra.close());
}
