import { checkpointDir, copyFiles, credentialFiles, markUsed, readCheckpoints } from '../cluster/checkpoints.js';
import type { Hypervisor } from '../cluster/hypervisor.js';
import { keepLease, takeLease } from '../cluster/lease.js';
import { boot, destroy, type Ingredients } from '../cluster/lifecycle.js';
import { makeKeys, openSite, type OpenSite } from '../cluster/site.js';
import { claim, clusterDir, readState, updateState, type ClusterState } from '../cluster/state.js';
import type { Site } from '../distros/site.js';
import { chooseSubnet } from '../libvirt/subnet.js';
import { uuidsOf } from '../libvirt/virsh.js';
import { HarnessError } from '../support/errors.js';
import { parseDuration } from '../support/units.js';
import type { RunRequest } from './request.js';

/** A run's hold on its cluster, from before the cluster exists until it is removed or handed back. */
export interface Tenancy {
  /** Takes the cluster's name, or its lease if it exists, and opens the ways to its guests. */
  take(signal: AbortSignal): Promise<OpenSite>;
  /** Creates and boots the guests of a cluster that was taken. */
  boot(site: Site, ingredients: Ingredients, signal: AbortSignal): Promise<void>;
  /** Safe whatever `take` and `boot` got to. Says whether the cluster is still there. */
  end(keep: boolean): Promise<boolean>;
}

export function createTenancy(hypervisor: Hypervisor, { cluster: name, origin, topology, keep }: RunRequest): Tenancy {
  const dir = clusterDir(hypervisor, name);
  let state: ClusterState | undefined;
  let site: OpenSite | undefined;
  let endLease: (() => Promise<void>) | undefined;

  const takeState = async (signal: AbortSignal): Promise<ClusterState> => {
    if (origin.kind === 'attach') {
      const kept = await readState(hypervisor, name);
      const running = await uuidsOf(hypervisor.host, 'list', 'active');
      if (!kept.layout.guests.some(({ uuid }) => running.has(uuid))) {
        throw new HarnessError(`no guest of ${name} is running, as after a reboot of its host; remove it with down`);
      }
      endLease = await takeLease(hypervisor, name);
      // The run's own limits and upgrades, on the cluster's machines.
      return { ...kept, plan: topology.plan };
    }
    // The addresses are in a checkpoint's certificates, so it needs its own subnet, and new clusters leave that free.
    const cidr = origin.kind === 'restore' ? origin.checkpoint.cluster.layout.network.cidr : topology.plan.network.cidr;
    const spokenFor = (await readCheckpoints(hypervisor)).map(({ cluster }) => cluster.layout.network.cidr);
    return claim(
      hypervisor,
      name,
      topology,
      (used) => chooseSubnet(cidr, cidr === 'auto' ? [...used, ...spokenFor] : used),
      signal,
    );
  };

  return {
    async take(signal) {
      state = await takeState(signal);
      endLease ??= keepLease(hypervisor, name);
      if (origin.kind === 'install') await makeKeys(hypervisor, dir, signal);
      if (origin.kind === 'restore') {
        await markUsed(hypervisor, origin.checkpoint);
        await copyFiles(hypervisor, checkpointDir(hypervisor, origin.checkpoint.name), credentialFiles, dir);
      }
      return (site = await openSite(hypervisor, state));
    },
    boot: (taken, { release, rootImage }, signal) =>
      boot(
        taken,
        release,
        origin.kind === 'restore'
          ? { copies: checkpointDir(hypervisor, origin.checkpoint.name) }
          : { image: rootImage },
        signal,
      ),
    async end(wanted) {
      await site?.close();
      if (state === undefined) return false;
      const stays = origin.kind === 'attach' || (wanted && site !== undefined);
      try {
        if (!stays) await destroy(hypervisor, state);
        else if (origin.kind !== 'attach') {
          const expiresAt =
            keep.ttl === undefined ? null : new Date(Date.now() + parseDuration(keep.ttl)).toISOString();
          await updateState(hypervisor, name, { kept: true, expiresAt });
        }
      } finally {
        await endLease?.();
      }
      return stays;
    },
  };
}
