import { expect, test } from 'vitest';
import { pinReleases } from '../../../harness/run/pin.js';
import { loadTopology } from '../../../harness/topology/load.js';
import { okd } from '../topology/helpers.js';

const [old, next] = ['registry.test/okd:old', 'registry.test/okd:next'];
const pins = new Map([old, next].map((tag, index) => [tag, `registry.test/okd@sha256:${`${index}`.repeat(64)}`]));
const [oldDigest, nextDigest] = pins.values();
const topology = await loadTopology(okd, { release: old, upgradeTo: [next] });
const command = ['virtsoak', 'run', 'upgrade', '--upgrade-to', next, '--seed', '7'];

test('digests take the place of tags, in the topology and in the command', async () => {
  const pinned = await pinReleases({ topology, command }, pins);
  expect(pinned.topology.plan.cluster).toMatchObject({ release: oldDigest, upgrades: [nextDigest] });
  expect(pinned.command.join(' ')).toBe(
    `virtsoak run upgrade --seed 7 --release ${oldDigest} --upgrade-to ${nextDigest}`,
  );
});

test('what is pinned stays as it is when its tag moves', async () => {
  const pinned = await pinReleases({ topology, command }, pins);
  expect(await pinReleases(pinned, new Map([[old, nextDigest]]))).toEqual(pinned);
});
