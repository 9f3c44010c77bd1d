import { expect, test } from '../harness/index.js';
import { parseDuration } from '../harness/support/units.js';
import { refuseUnless, setting } from './setting.js';

// Well over the 2 minutes after a reboot in which restart-churn excuses system pods.
const quiet = setting.params.quiet ?? '5m';
const duration = setting.duration ?? '30m';

// A mistyped time is refused here, before anything is built. A soak with no time for a roll does not claim one.
const rolls = parseDuration(quiet) < parseDuration(duration) && (setting.foreign?.mayDisrupt ?? true);
refuseUnless(
  !rolls || !setting.foreign || setting.distro === 'openshift',
  'with --kubeconfig only OpenShift can be rolled',
);

const title = rolls ? 'stays healthy while its nodes are drained and rebooted in turn' : 'stays healthy';
test(title, async ({ cluster }) => {
  await cluster.soak(duration, rolls ? { rollAfter: quiet } : {});
  await expect(cluster).toPassChecks();
});
