import { expect, test } from '../harness/index.js';

test('stays healthy while its nodes are drained and rebooted in turn', async ({ cluster, duration, params }) => {
  await cluster.soak(duration ?? '30m', { rollAfter: params.quiet ?? '1m' });
  await expect(cluster).toPassChecks();
});
