import type { Cluster, ClusterNode, Fixtures } from '../../harness/index.js';

export function master(cluster: Cluster, index: number): ClusterNode {
  const node = cluster.nodes.filter(({ role }) => role === 'master')[index];
  if (node === undefined) throw new Error(`this suite needs at least ${index + 1} masters, as lab-ha has`);
  return node;
}

/** A pod in the workload's namespace, with the workload's image. */
export function pod(cluster: Cluster, name: string, container: object = {}, spec: object = {}): object {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace: 'virtsoak', name },
    spec: { containers: [{ name: 'main', image: `${cluster.registry}/workload:1`, ...container }], ...spec },
  };
}

export async function apply(cluster: Cluster, ...items: object[]): Promise<void> {
  await cluster.kubectl(['apply', '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });
}

/** Whether the bug is in this run: never with `--param fixed=true`, and otherwise with `--param chance` (1). */
export function bugStrikes({ params, random }: Pick<Fixtures, 'params' | 'random'>): boolean {
  const { fixed = 'false', chance = '1' } = params;
  if (fixed !== 'true' && fixed !== 'false') throw new Error(`--param fixed takes true or false, not "${fixed}"`);
  if (!(chance !== '' && Number(chance) >= 0 && Number(chance) <= 1)) {
    throw new Error(`--param chance takes a number from 0 to 1, not "${chance}"`);
  }
  return fixed === 'false' && random() < Number(chance);
}
