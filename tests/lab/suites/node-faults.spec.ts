import { expect, test } from 'virtsoak';

const health = (node, of) =>
  node.exec(['curl', '--silent', '--max-time', '1', `http://${of}:2381/health`], { mayFail: true });

test('the API outlives the first master, whose journal goes on after it', async ({ cluster }) => {
  const [first, second] = cluster.nodes;
  const say = (text) =>
    first.exec(['sh', '-c', 'echo "$1" | systemd-cat --identifier=marker; journalctl --sync', 'sh', text]);
  await say('before the cut');
  const cut = await cluster.inject({ type: 'kill-node', node: first.name });
  expect((await health(second, first.name)).code).not.toBe(0);
  await expect(() =>
    cluster.kubectl(['--request-timeout=3s', 'annotate', '--overwrite', 'namespace', 'default', 'written=yes']),
  ).toPass({ timeout: 30_000 });
  await cut.undo();
  await say('after the cut');
  await cluster.waitUntilReady();
});

for (const type of ['pause-node', 'isolate-node']) {
  test(`${type} silences a node until it is undone`, async ({ cluster }) => {
    const [first, , last] = cluster.nodes;
    const fault = await cluster.inject({ type, node: last.name });
    expect((await health(first, last.name)).code).toBe(28);
    await fault.undo();
    await expect.poll(async () => (await health(first, last.name)).stdout, { timeout: 60_000 }).toContain('"true"');
  });
}

test('stall-disk holds writes back until it is undone', async ({ cluster }) => {
  const last = cluster.nodes[2];
  const write = ['timeout', '3', 'dd', 'if=/dev/zero', 'of=/root/probe', 'bs=4k', 'count=30', 'oflag=direct'];
  const fault = await cluster.inject({ type: 'stall-disk', node: last.name, iops: 2 });
  expect((await last.exec(write, { mayFail: true })).code).toBe(124);
  await fault.undo();
  await last.exec(write.slice(2));
});

test('fill-disk leaves what was asked for until it is undone', async ({ cluster }) => {
  const last = cluster.nodes[2];
  const freeMiB = async () =>
    Number((await last.exec(['df', '--block-size=1M', '--output=avail', '/'])).stdout.split('\n')[1]);
  const fault = await cluster.inject({ type: 'fill-disk', node: last.name, leave: '3GiB' });
  expect(Math.abs((await freeMiB()) - 3072)).toBeLessThan(80);
  await fault.undo();
  expect(await freeMiB()).toBeGreaterThan(4096);
});

test('a misspelt fault is refused, and arguments stay text', async ({ cluster }) => {
  await expect(cluster.inject({ type: 'kill', node: 'master-0' })).rejects.toThrow(/not a fault/);
  await expect(cluster.inject({ type: 'kill-node', node: 'master-9' })).rejects.toThrow(/no node master-9/);
  const odd = `$(reboot) 'a' "b"; -c`;
  await cluster.nodes[0].writeFile(`/root/${odd}`, odd);
  expect(await cluster.nodes[0].readFile(`/root/${odd}`)).toBe(odd);
  expect((await cluster.nodes[0].exec(['printf', '%s', odd])).stdout).toBe(odd);
});
