import { all } from '../../support/wait.js';
import { addressOf, mastersOf, type Site } from '../site.js';
import { turnover, workload } from './addons.js';
import { insist, waitForNode, waitUntilReady } from './health.js';
import { apiPort } from './names.js';

/** Takes back the nodes that a run left cordoned, and waits until the cluster is whole again. */
export async function recover(site: Site, signal: AbortSignal): Promise<void> {
  await insist(site, ['uncordon', ...site.plan.nodes.map(({ name }) => name)], signal);
  await waitUntilReady(site, signal);
}

/**
 * Waits until a cluster that booted from saved disks really works. Those disks say that all is Ready, so it takes
 * fresh signs: each kubelet's report of its new boot, a write through each API server, and newly started pods.
 */
export async function waitUntilRestored(site: Site, signal: AbortSignal): Promise<void> {
  await all(site.plan.nodes.map(({ name }) => waitForNode(site, name, signal)));
  await all(
    mastersOf(site).map((master) => {
      const server = `--server=https://${addressOf(site, master)}:${apiPort}`;
      return insist(
        site,
        [server, 'annotate', '--overwrite', 'namespace', workload.namespace, `virtsoak/${master}=${Date.now()}`],
        signal,
      );
    }),
  );
  await insist(site, turnover(), signal);
  await waitUntilReady(site, signal);
}
