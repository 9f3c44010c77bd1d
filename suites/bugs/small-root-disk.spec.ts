import { expect, test } from '../../harness/index.js';
import { bugStrikes, master } from './support.js';

const payload = '/var/lib/containerd/payload';
const parts = 5;

// A root disk could not hold the release's images. Here a node takes 1.25GiB of them, on a disk that is cut down to
// 1.5GiB of room. The fix is the disk at its full size.
test('the root disk holds the images', async ({ cluster, random, duration }) => {
  const node = master(cluster, 0);
  if (bugStrikes(random)) await cluster.inject({ type: 'fill-disk', node: node.name, leave: '1.5GiB' });
  await node.exec(['mkdir', '-p', payload]);
  for (let part = 1; part <= parts; part++) await node.exec(['fallocate', '--length=256MiB', `${payload}/${part}`]);
  // The kubelet looks at its disk every 10 seconds, at figures that can be as old again.
  await cluster.soak(duration ?? '30s');
  await node.exec(['rm', '-r', payload]);
  await expect(cluster).toPassChecks();
});
