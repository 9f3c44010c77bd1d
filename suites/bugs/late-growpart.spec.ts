import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, type ClusterNode } from '../../harness/index.js';
import { apply, bugStrikes, master, pod } from './support.js';

let grown: Promise<void> | undefined;

async function secondsAfterKubeletStarts(node: ClusterNode, seconds: number): Promise<void> {
  const untilServed = ['curl', '--fail', '--silent', '--retry-all-errors', '--retry', '300', '--retry-delay', '1'];
  await node.exec([...untilServed, 'http://127.0.0.1:10248/healthz'], { timeout: '6m' });
  await sleep(seconds * 1000);
}

// The kubelet started seconds before the root partition grew, saw DiskPressure, and refused a pod that the install
// needed. By then the disk looked fine. A container has no partition to grow, so a filler stands for the part that is
// not there yet. The fix grows the disk before the kubelet starts.
test.use({
  keepGoing: true,
  installHooks: ({ random }, use) =>
    use({
      async beforeKubelet(node, cluster) {
        if (node !== master(cluster, 0)) return;
        const small = await cluster.inject({ type: 'fill-disk', node: node.name, leave: '900MiB' });
        if (!bugStrikes(random)) return small.undo();
        grown = secondsAfterKubeletStarts(node, 12).then(() => small.undo());
        // The test awaits it, and hears of any failure then.
        grown.catch(() => undefined);
      },
    }),
});

test("the install's own pod is admitted", async ({ cluster }) => {
  await grown;
  const name = 'bootstrap-machine-config';
  await apply(cluster, pod(cluster, name, {}, { nodeName: master(cluster, 0).name }));
  const phase = (): Promise<string> =>
    cluster.kubectl(['--namespace=virtsoak', 'get', 'pod', name, '--output=jsonpath={.status.phase}']);
  await expect.poll(phase, { timeout: 120_000 }).not.toBe('Pending');
  expect(await phase()).toBe('Running');
  await expect(cluster).toPassChecks();
});
