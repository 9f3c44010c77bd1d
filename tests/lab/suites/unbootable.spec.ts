import { test } from 'virtsoak';

const mount = '[Mount]\nWhat=none\nWhere=/mnt/broken\nType=nosuchfs\n[Install]\nRequiredBy=local-fs.target\n';

async function beforeKubelet(node, cluster) {
  await node.writeFile('/etc/systemd/system/mnt-broken.mount', mount);
  await node.exec(['systemctl', 'enable', 'mnt-broken.mount']);
  await cluster.inject({ type: 'reboot-node', node: node.name });
}
test.use({ installHooks: { beforeKubelet } });

test('is never reached, since a filesystem that the boot needs cannot be mounted', () => {});
