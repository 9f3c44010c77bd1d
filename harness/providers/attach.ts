import { isDeepStrictEqual } from 'node:util';
import { timeoutScaleOf } from '../cluster/cluster.js';
import { distroOf } from '../distros/catalog.js';
import type { Hypervisor, HypervisorOptions } from '../hypervisor/hypervisor.js';
import { runningGuests } from '../hypervisor/inventory.js';
import { takeLease } from '../hypervisor/lease.js';
import { readResumed, type ManagedCluster } from '../hypervisor/managed.js';
import { checkClock } from '../hypervisor/preflight/host.js';
import { refuseProblems } from '../hypervisor/preflight/result.js';
import { readState, type ClusterState } from '../hypervisor/state.js';
import { retryOnOutage } from '../libvirt/outage.js';
import type { Monitor } from '../monitor/monitor.js';
import { sourcesOf } from '../sources/catalog.js';
import { ignore, scopeOf } from '../support/abort.js';
import type { Context } from '../support/context.js';
import { HarnessError, UsageError } from '../support/errors.js';
import { MINUTE } from '../support/units.js';
import { loadTopology } from '../topology/load.js';
import { loadStoredTopology } from '../topology/stored.js';
import type { LoadedTopology, Overrides } from '../topology/types.js';
import { readWorkload } from '../workloads/own/files.js';
import { adopt, describeManaged, openForRun } from './managed.js';
import type { Acquisition, Provider, Teardown } from './provider.js';
import { startWorkload } from './workload.js';

/**
 * The topology of a run on a kept cluster: the cluster's own unless another is given, from the release that it has
 * reached. Limits and upgrades may differ from those it was built with, and machines may not.
 */
export async function topologyForKept(
  state: ClusterState,
  flags: Overrides & { topology?: string },
): Promise<LoadedTopology> {
  const { name, release, plan: built } = state;
  if (release === null) throw new UsageError(`the install of ${name} did not finish, so no suite can run on it`);
  const asked = await (flags.topology === undefined
    ? loadStoredTopology(state.topologyYaml, flags)
    : loadTopology(flags.topology, flags));
  const changed = (['name', 'virt', 'network', 'nodes'] as const).filter(
    (key) => !isDeepStrictEqual(JSON.parse(JSON.stringify(asked.plan[key])), built[key]),
  );
  const { release: first, upgrades } = asked.plan.cluster;
  const distro = distroOf(asked.plan);
  // A tag may have moved since the cluster was pinned to what it stood for.
  if (distro.isFixed(first) && ![release, built.cluster.release].includes(first))
    changed.push('cluster.release' as never);
  for (const key of ['kubeadm', 'installConfig'] as const)
    if (!isDeepStrictEqual(JSON.parse(JSON.stringify(asked.plan.cluster[key] ?? {})), built.cluster[key] ?? {}))
      changed.push(`cluster.${key}` as never);
  if (changed.length > 0)
    throw new UsageError(`${name} was built with another ${changed.join(' and ')}; build a new cluster to change that`);

  const ahead = distro.upgradesAfter(release, upgrades);
  return loadStoredTopology(asked.resolvedYaml, { release, set: [`cluster.upgrades=${JSON.stringify(ahead)}`] });
}

/** Hands a kept cluster back as the run found it. An interrupt ends only the wait for that to show. */
async function handBack(
  cluster: ManagedCluster,
  { phases, judgement }: Monitor,
  revert: Parameters<Teardown>[0]['revert'],
  interrupt: AbortSignal,
): Promise<void> {
  const { driver } = cluster;
  const signal = AbortSignal.timeout(10 * MINUTE * timeoutScaleOf(cluster));
  const cutShort = phases.records().some(({ type, outcome }) => type !== 'teardown' && outcome !== 'passed');
  if (!(await revert(signal)) && !(cutShort && driver.uncordonAll)) return;
  // No wait brings back a machine that cannot boot.
  if (judgement().checks.some(({ id, verdict }) => id === 'boot-failed' && verdict === 'fail')) return;
  await driver.uncordonAll?.(signal);
  await driver.waitUntilReady(scopeOf(signal, interrupt).signal).catch((error: unknown) => {
    if (!interrupt.aborted) throw error;
  });
}

/** Uses a cluster that `up` kept. The run never removes it. */
export async function attachProvider(
  hypervisor: Hypervisor,
  name: string,
  flags: Overrides & HypervisorOptions & { topology?: string },
  context: Context,
): Promise<Provider> {
  const topology = await topologyForKept(await readResumed(hypervisor, name, context), flags);
  const workload = await readWorkload(topology.plan);
  const attach = ({ monitor, defer, opened }: Acquisition): Promise<ManagedCluster> =>
    monitor.phases.run('attach', { signal: monitor.signal }, async () => {
      refuseProblems(`${hypervisor.host.name} cannot run ${topology.plan.name}`, [await checkClock(hypervisor)]);
      const state = await readState(hypervisor, name);
      if ((await runningGuests(hypervisor, state)) === 0)
        throw new HarnessError(`no guest of ${name} is running. After a reboot of its host, remove it with down`);
      const endLease = await takeLease(hypervisor, name);
      // The run's own limits and upgrades, on the cluster's machines.
      const opening = openForRun(hypervisor, { ...state, plan: topology.plan });
      defer(async ({ revert }) => {
        const cluster = await opening.catch(ignore);
        try {
          if (cluster && !monitor.hostGone.aborted) await handBack(cluster, monitor, revert, context.signal);
        } finally {
          await cluster?.infra.close();
          await retryOnOutage(state.layout, endLease, monitor.hostGone);
        }
        return true;
      });
      const cluster = await opening;
      opened(cluster);
      await adopt(monitor, cluster);
      monitor.recorder.start(sourcesOf(cluster, 'now', 'early'));
      return cluster;
    });
  const acquire: Provider['acquire'] = async (acquisition) =>
    startWorkload(await attach(acquisition), acquisition, workload);
  return { ...describeManaged({ host: flags.host, name, topology }), builds: false, acquire };
}
