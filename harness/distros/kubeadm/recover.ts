import { MINUTE } from '../../support/units.js';
import { all, waitFor } from '../../support/wait.js';
import { addressOf, apiPort, mastersOf, type Site } from '../site.js';
import { turnover, workload } from './addons.js';
import { getJson } from './api.js';
import { insist, waitForAddons, waitForNode } from './health.js';
import { servicesGuest } from './names.js';
import { kubectl } from './tools.js';

/**
 * Waits until a cluster that booted from saved disks really works. Those disks say that all is Ready, so it takes
 * fresh signs: each node's lease and boot, a write through each API server, and newly started pods.
 */
export async function waitUntilRestored(site: Site, signal: AbortSignal): Promise<void> {
  const { stdout } = await site.guest(servicesGuest).run(['date', '+%s%3N'], { signal });
  const since = Number(stdout);
  await all(['kube-controller-manager', 'kube-scheduler'].map((name) => freeLeadership(site, name, since, signal)));
  await insist(site, turnover(), signal);
  for (const { name } of site.plan.nodes) await waitForNode(site, name, signal);
  await all([waitForAddons(site, signal), requireFreshSigns(site, since, signal)]);
}

/** A write through each API server, and a lease that each node renewed after `since`, by the guests' clock. */
export async function requireFreshSigns(site: Site, since: number, signal: AbortSignal): Promise<void> {
  await all<unknown>([
    ...mastersOf(site).map((master) => {
      const server = `--server=https://${addressOf(site, master)}:${apiPort}`;
      return insist(
        site,
        [server, 'annotate', '--overwrite', 'namespace', workload.namespace, `virtsoak/${master}=${since}`],
        signal,
      );
    }),
    ...site.plan.nodes.map(({ name }) =>
      waitFor(`${name} to renew its lease`, { timeoutMs: 2 * MINUTE, signal }, async () => {
        const renewed = await renewalOf(site, 'kube-node-lease', name, signal);
        if (Date.parse(renewed) < since) throw new Error(`it was last renewed at ${renewed}`);
      }),
    ),
  ]);
}

async function renewalOf(site: Site, namespace: string, name: string, signal: AbortSignal): Promise<string> {
  const lease = await getJson<{ spec: { renewTime: string } }>(
    site,
    `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases/${name}`,
    signal,
  );
  return lease.spec.renewTime;
}

/** The saved leader is known to be dead, but its successors would wait out its whole lease to be sure. */
function freeLeadership(site: Site, name: string, since: number, signal: AbortSignal): Promise<void> {
  return waitFor('the API to answer', { timeoutMs: 10 * MINUTE, everyMs: 250, signal }, async () => {
    const renewed = await renewalOf(site, 'kube-system', name, signal);
    if (Date.parse(renewed) >= since) return;
    const patch = [
      { op: 'test', path: '/spec/renewTime', value: renewed },
      { op: 'replace', path: '/spec/holderIdentity', value: '' },
    ];
    await kubectl(
      site,
      ['--namespace=kube-system', 'patch', 'lease', name, '--type=json', `--patch=${JSON.stringify(patch)}`],
      { signal },
    );
  });
}
