import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, type Cluster, type ClusterNode } from '../../harness/index.js';
import { bugStrikes, master, pod } from './support.js';

let bootstrap: Promise<void> | undefined;

/** Has the kubelet run a pod of the install's a few seconds after it starts, and only then calls `grow`. */
async function startBootstrapPod(cluster: Cluster, node: ClusterNode, grow: () => Promise<void>): Promise<void> {
  const kubeletServes = ['curl', '--fail', '--silent', '--retry-all-errors', '--retry=300', '--retry-delay=1'];
  await node.exec([...kubeletServes, 'http://127.0.0.1:10248/healthz'], { timeout: '6m' });
  await sleep(12_000);
  const manifest = pod(cluster, 'bootstrap-machine-config', {}, { hostNetwork: true });
  await node.writeFile('/etc/kubernetes/manifests/bootstrap-machine-config.yaml', JSON.stringify(manifest));
  await sleep(3000);
  await grow();
}

// The kubelet started seconds before the root partition grew, saw DiskPressure, and refused a pod that the install
// needed. Minutes later the disk looked fine. A container has no partition to grow, so a filler stands for the part
// that is not there yet. The fix grows the disk before the kubelet starts.
test.use({
  keepGoing: true,
  installHooks: ({ random }, use) =>
    use({
      async beforeKubelet(node, cluster) {
        if (node !== master(cluster, 0)) return;
        const small = await cluster.inject({ type: 'fill-disk', node: node.name, leave: '800MiB' });
        if (!bugStrikes(random)) await small.undo();
        bootstrap = startBootstrapPod(cluster, node, () => small.undo());
        bootstrap.catch(() => undefined);
      },
    }),
});

test("the install's own pod is admitted", async ({ cluster }) => {
  await bootstrap;
  await expect(cluster).toPassChecks();
  const name = `pod/bootstrap-machine-config-${master(cluster, 0).name}`;
  await cluster.kubectl(['--namespace=virtsoak', 'wait', '--for=create', '--timeout=2m', name]);
  await cluster.kubectl(['--namespace=virtsoak', 'wait', '--for=condition=Ready', '--timeout=2m', name]);
});
