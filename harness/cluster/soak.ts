import { turnover } from '../distros/kubeadm/addons.js';
import { waitForAddons } from '../distros/kubeadm/health.js';
import { kubectl } from '../distros/kubeadm/tools.js';
import { rollNode, type Maintenance } from '../distros/kubeadm/upgrade.js';
import { SECOND } from '../support/units.js';
import { sleep } from '../support/wait.js';

const turnoverMs = 30 * SECOND;

export async function rollNodes(work: Maintenance, beforeDrain?: (node: string) => Promise<void>): Promise<void> {
  for (const { name } of work.site.plan.nodes) {
    await beforeDrain?.(name);
    await rollNode(work, name);
  }
  await waitForAddons(work.site, work.signal);
}

/**
 * Lets time pass, in quiet spells of `rollAfterMs` between which the nodes are rolled in turn. A roll that has begun is
 * finished, so a soak can run over by that long.
 */
export async function soak(work: Maintenance, durationMs: number, rollAfterMs = Infinity): Promise<void> {
  const { nodes } = work.site.plan;
  const end = performance.now() + durationMs;
  for (let turn = 0; performance.now() < end; turn++) {
    await quietSpell(work, Math.min(end, performance.now() + rollAfterMs));
    const node = nodes[turn % nodes.length];
    if (node && performance.now() < end) await rollNode(work, node.name);
  }
  // Trouble that has only just begun must get to its limit or clear, or the end of the soak would hide it.
  await waitForAddons(work.site, work.signal);
}

/** An idle cluster pulls no image and starts no pod, so it would never show that it no longer can. */
async function quietSpell({ site, signal }: Maintenance, end: number): Promise<void> {
  while (performance.now() < end) {
    // An API that does not answer is for the checks to judge, and the next turn asks again.
    await kubectl(site, turnover(), { signal }).catch(() => undefined);
    await sleep(Math.ceil(Math.min(turnoverMs, Math.max(0, end - performance.now()))), signal);
  }
}
