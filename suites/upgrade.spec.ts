import { expect, test } from '../harness/index.js';

test('survives its upgrade path', async ({ cluster, duration }) => {
  expect(cluster.upgrades, 'the topology lists no upgrade: set cluster.upgrades, or pass --upgrade-to').not.toEqual([]);
  for (const release of cluster.upgrades) {
    await cluster.upgradeTo(release);
    const kubelets = await cluster.kubectl([
      'get',
      'nodes',
      '--output=jsonpath={.items[*].status.nodeInfo.kubeletVersion}',
    ]);
    expect(kubelets.split(' ')).toEqual(cluster.nodes.map(() => `v${release}`));
  }
  await cluster.soak(duration ?? '30s');
  await expect(cluster).toPassChecks();
});
