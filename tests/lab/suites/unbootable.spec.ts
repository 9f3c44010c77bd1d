import { test } from 'virtsoak';

test('reboots a node that cannot mount all of its fstab', async ({ cluster }) => {
  const [node] = cluster.nodes;
  await node.exec(['sh', '-c', 'echo "none /mnt/broken nosuchfs defaults 0 0" >>/etc/fstab']);
  const reboot = () => cluster.inject({ type: 'reboot-node', node: node.name });
  await cluster.tolerate('etcd-quorum', () => cluster.tolerate('api-unavailable', reboot));
});
