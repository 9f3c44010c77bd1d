import { expect, test } from 'virtsoak';

test('starts from a clean install, and fails on some seeds', async ({ cluster, random, params }) => {
  const [node] = cluster.nodes;
  expect((await node.exec(['test', '-e', '/root/mark'], { mayFail: true })).code, 'an earlier try shows').toBe(1);
  await node.writeFile('/root/mark', '');
  const drawn = random();
  console.log(`drew ${drawn}`);
  expect(drawn).toBeGreaterThanOrEqual(Number(params.chance));
});
