import { existsSync } from 'node:fs';
import { expect, test } from 'virtsoak';

const tick = 'for ((n = 1; ; n++)); do echo "$n"; sleep 0.1; done';

const works = {
  nothing: () => undefined,
  upgrade: ({ cluster }) => cluster.upgradeTo(cluster.upgrades[0]),
  roll: ({ cluster }) => cluster.rollNodes(),
  soak: ({ cluster, duration }) => cluster.soak(duration ?? '10m'),
  /** Soaks while the node counts aloud in its journal. */
  async count({ cluster, duration }) {
    const [node] = cluster.nodes;
    await node.writeFile('/root/tick', tick);
    await node.exec(['systemd-run', '--collect', '--unit=tick', '-p', 'SyslogIdentifier=tick', 'bash', '/root/tick']);
    await cluster.soak(duration);
    await node.exec(['sh', '-c', 'systemctl stop tick && journalctl --sync']);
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
