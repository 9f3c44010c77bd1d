import { timeoutScaleOf, type Capability, type Cluster } from '../cluster/cluster.js';
import type { ClusterObservation, Unstamped } from '../history/observation.js';
import type { Plan } from '../topology/types.js';
import { apiSource } from './api-probe.js';
import { objectsSource } from './api-watch.js';
import { controlPlaneLogSource, etcdLogSource } from './container-logs.js';
import { etcdHashesSource } from './etcd-hashes.js';
import { etcdSource } from './etcd.js';
import { hardwareSource, mountsOf } from './hardware.js';
import { loadSource } from './host-load.js';
import { journalSource } from './journal.js';
import { metricNamesSource } from './metric-names.js';
import { agentsSource } from './probes/agents.js';
import { apiWriteSource } from './probes/api-write.js';
import { routeSource } from './probes/route.js';
import { prometheusSource } from './prometheus.js';
import { consoleSource } from './serial-console.js';
import type { Source, SourceDefinition } from './source.js';
import { usageSource } from './usage/source.js';

const definitions = [
  apiSource,
  objectsSource,
  journalSource,
  etcdLogSource,
  etcdSource,
  etcdHashesSource,
  metricNamesSource,
  usageSource,
  hardwareSource,
  loadSource,
  consoleSource,
  controlPlaneLogSource,
  apiWriteSource,
  routeSource,
  agentsSource,
  prometheusSource,
];

const available = (plan: Plan, has: (need: Capability) => boolean): SourceDefinition[] =>
  definitions.filter((each) => each.needs.every(has) && (each.suits?.(plan) ?? true));

/** The sources that suit a cluster, and that start at one of these turns. */
export const sourcesOf = (
  cluster: Cluster,
  from: 'start' | 'now',
  ...turns: ('early' | 'usual' | 'late')[]
): Source[] =>
  available(cluster.plan, (need) => cluster[need] !== undefined)
    .filter(({ starts }) => turns.includes(starts ?? 'usual'))
    .flatMap((definition) => definition.open(cluster, from));

/** What was asked for, and what will be watched. Hardware was asked for only where there is a hypervisor. */
export function clusterObservation(plan: Plan, capabilities: readonly Capability[]): Unstamped<ClusterObservation> {
  const isBuilt = capabilities.includes('hypervisor');
  const timeScale = timeoutScaleOf({ plan });
  return {
    kind: 'cluster',
    distro: plan.cluster.distro,
    nodes: plan.nodes.map((node) => {
      const { name, role, vcpus, memoryBytes } = node;
      return isBuilt ? { name, role, vcpus, memoryBytes, mounts: mountsOf(plan, node) } : { name, role };
    }),
    sources: available(plan, (need) => capabilities.includes(need)).flatMap(({ names }) => names),
    ...(timeScale > 1 && { timeScale }),
  };
}
