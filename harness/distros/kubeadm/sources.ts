import type { ClusterObservation, Unstamped } from '../../history/observation.js';
import { apiProbe } from '../../sources/api-probe.js';
import { apiWatch, watchedResources } from '../../sources/api-watch.js';
import { etcdLog } from '../../sources/etcd-log.js';
import { etcdMember } from '../../sources/etcd.js';
import type { Endpoint } from '../../sources/http.js';
import { journal } from '../../sources/journal.js';
import { hostLoad, nodeMachine } from '../../sources/machine.js';
import { nodeLog } from '../../sources/node-log.js';
import type { Source } from '../../sources/source.js';
import type { Plan, PlannedNode } from '../../topology/types.js';
import { addressOf, mastersOf, type Site } from '../site.js';
import { apiEndpoint } from './api.js';
import { etcdLogs, etcdMetricsPort } from './names.js';

const mountsOf = ({ disks }: PlannedNode): { mount: string; sizeBytes: number }[] =>
  disks.flatMap(({ mount, sizeBytes }) => (mount === undefined ? [] : { mount, sizeBytes }));

/** What was asked for, and what `sourcesOf` will watch. */
export function clusterObservation({ nodes }: Plan): Unstamped<ClusterObservation> {
  return {
    kind: 'cluster',
    distro: 'kubeadm',
    nodes: nodes.map((node) => ({
      name: node.name,
      role: node.role,
      vcpus: node.vcpus,
      memoryBytes: node.memoryBytes,
      mounts: mountsOf(node),
    })),
    sources: ['api', 'objects', 'journal', 'etcd-log', 'etcd', 'disk', 'guest', 'load'],
  };
}

/** Everything that is watched. Logs are read from their start in a new cluster, and from now in one that has a past. */
export function sourcesOf(site: Site, from: 'start' | 'now'): Source[] {
  const api = (): Promise<Endpoint> => apiEndpoint(site);
  return [
    apiProbe(api),
    ...watchedResources.map((resource) => apiWatch(api, resource)),
    ...site.plan.nodes.flatMap((node) => [
      nodeLog(site.guest(node.name), journal(), from),
      nodeMachine(
        site.guest(node.name),
        mountsOf(node).map(({ mount }) => mount),
      ),
    ]),
    ...mastersOf(site).flatMap((name) => [
      nodeLog(site.guest(name), etcdLog(etcdLogs), from),
      etcdMember(name, { host: site.host, address: addressOf(site, name), port: etcdMetricsPort }),
    ]),
    hostLoad(site.host, site.disksDir),
  ];
}
