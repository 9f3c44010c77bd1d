import { expect, test } from '../harness/index.js';
import { parseDuration } from '../harness/support/units.js';
import { setting } from './setting.js';

const quiet = setting.params.quiet ?? '1m';
// A mistyped one is refused here, before anything is built.
parseDuration(quiet);

test('stays healthy while its nodes are drained and rebooted in turn', async ({ cluster, duration }) => {
  await cluster.soak(duration ?? '30m', { rollAfter: quiet });
  await expect(cluster).toPassChecks();
});
