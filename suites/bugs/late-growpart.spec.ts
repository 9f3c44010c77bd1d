import { expect, test } from '../../harness/index.js';
import { apply, bugStrikes, master, pod } from './support.js';

let grow: (() => Promise<void>) | undefined;

// The kubelet started before the root partition grew, saw DiskPressure, and refused a pod that the install needed.
// Later the disk looked fine. A container has no partition to grow, so a filler stands for the part that is not there
// yet. The fix grows the disk before the kubelet starts.
test.use({
  keepGoing: true,
  installHooks: ({ random }, use) =>
    use({
      async beforeKubelet(node, cluster) {
        if (node !== master(cluster, 0)) return;
        const small = await cluster.inject({ type: 'fill-disk', node: node.name, leave: '900MiB' });
        grow = () => small.undo();
        if (!bugStrikes(random)) await grow();
      },
    }),
});

test("the install's own pod is admitted", async ({ cluster }) => {
  const name = 'bootstrap-machine-config';
  await apply(cluster, pod(cluster, name, {}, { nodeName: master(cluster, 0).name }));
  const phase = (): Promise<string> =>
    cluster.kubectl(['--namespace=virtsoak', 'get', 'pod', name, '--output=jsonpath={.status.phase}']);
  await expect.poll(phase, { timeout: 120_000 }).not.toBe('Pending');
  await grow?.();
  await expect(cluster).toPassChecks();
  expect(await phase()).toBe('Running');
});
