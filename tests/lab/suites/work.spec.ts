import { existsSync } from 'node:fs';
import { expect, test } from 'virtsoak';

const tick = 'for ((n = 1; ; n++)); do echo "$n"; sleep 0.1; done';

// It runs once the disks are unmounted, for longer than the harness leaves between two looks at them.
const linger = `[Unit]
DefaultDependencies=no
After=umount.target
Before=final.target
[Service]
Type=oneshot
ExecStart=sleep 7
`;

const works = {
  nothing: () => undefined,
  upgrade: ({ cluster }) => cluster.upgradeTo(cluster.upgrades[0]),
  roll: ({ cluster }) => cluster.rollNodes(),
  async rollSlowly({ cluster }) {
    const [node] = cluster.nodes;
    await node.writeFile('/etc/systemd/system/linger.service', linger);
    await node.exec(['systemctl', 'add-wants', 'final.target', 'linger.service']);
    await cluster.rollNodes();
  },
  soak: ({ cluster, duration }) => cluster.soak(duration ?? '10m'),
  /** Soaks while the node counts aloud in its journal. */
  async count({ cluster, duration }) {
    const [node] = cluster.nodes;
    await node.writeFile('/root/tick', tick);
    await node.exec(['systemd-run', '--collect', '--unit=tick', '-p', 'SyslogIdentifier=tick', 'bash', '/root/tick']);
    await cluster.soak(duration);
    await node.exec(['sh', '-c', 'systemctl stop tick && journalctl --sync']);
  },
  async pauseForGood({ cluster }) {
    const node = cluster.nodes[0].name;
    await cluster.inject({ type: 'hold-drain', node });
    await cluster.inject({ type: 'fill-disk', node, leave: '3GiB' });
    await cluster.inject({ type: 'replace-manifest', node, pod: 'kube-scheduler', content: null });
    await cluster.inject({ type: 'pause-process', node, process: 'kubelet' });
    await cluster.inject({ type: 'pause-node', node });
    console.log('paused for good');
    await cluster.soak('10m');
  },
  /** Fails the moment that the node's disk refuses a write. */
  async write({ cluster }) {
    const append = 'dd if=/dev/urandom of=/root/written bs=64k count=1 oflag=append conv=notrunc,fsync status=none';
    console.log('writing');
    await cluster.nodes[0].exec(['sh', '-c', `while ${append}; do sleep 0.05; done; exit 1`]);
  },
  once: ({ cluster }) => cluster.nodes[0].exec(['sh', '-c', 'echo ran >>/root/once; sleep 100']),
  async wait({ cluster, params }) {
    while (!existsSync(params.file)) await cluster.soak('1s');
  },
};

test('works', async ({ cluster, params, duration }) => {
  await works[params.do]({ cluster, params, duration });
  await expect(cluster).toPassChecks();
});
