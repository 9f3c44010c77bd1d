import { expect, test } from 'vitest';
import { GiB } from '../../../harness/support/units.js';
import { loadTopology } from '../../../harness/topology/load.js';
import { file, okd, only, planOf, problemsOf, refused, small } from './helpers.js';

const diskSizes = async (...set) => (await planOf(okd, ...set)).nodes[0].disks.map((disk) => disk.sizeBytes / GiB);

test('--set changes, adds and removes list items, and replaces whole lists', async () => {
  expect(await diskSizes('nodes.master.disks.0.size=200GiB')).toEqual([200, 20]);
  expect(await diskSizes('nodes.master.disks[1].size=30GiB')).toEqual([120, 30]);
  expect(await diskSizes('nodes.master.disks.2={size: 5GiB, mount: /var/log}')).toEqual([120, 20, 5]);
  expect(await diskSizes('nodes.master.disks.1=null')).toEqual([120]);
  expect(await diskSizes('nodes.master.disks=[{size: 150GiB}]')).toEqual([150]);
});

test('--set replaces a map without merging, and the last one wins', async () => {
  const plan = await planOf(okd, 'network={domain: a}', 'network.domain=b');
  expect(plan.network).toEqual({ cidr: 'auto', domain: 'b' });
});

test('--set makes the maps and lists on its way', async () => {
  const plan = await planOf(file(small), 'cluster.upgrades.0=1.34.0', 'network.cidr=10.9.0.0/16');
  expect(plan).toMatchObject({ cluster: { upgrades: ['1.34.0'] }, network: { cidr: '10.9.0.0/16' } });
});

test('--set changes one use of an anchor and not the others', async () => {
  const shared = file(`${small.replace('master:', 'master: &node')}  worker: *node\n`);
  expect((await planOf(shared, 'nodes.worker.vcpus=7')).nodes.map(({ vcpus }) => vcpus)).toEqual([2, 7]);
});

test.each([
  ['nodes.master.vcpus', '--set: nodes.master.vcpus is not PATH=YAML'],
  ['nodes..vcpus=1', 'is not PATH=YAML'],
  ['__proto__.virt=lxc', 'is not PATH=YAML'],
  ['constructor.prototype.virt=lxc', '--set: constructor: unknown key'],
  ['nodes.master.vcpus=', '--set: nodes.master.vcpus has no value'],
  ['nodes.master.vcpu=4', '--set: nodes.master.vcpu: unknown key; did you mean vcpus?'],
  ['nodes.mastr.vcpus=4', '--set: nodes.mastr: no such group; did you mean master?'],
  ['nodes.master.disks.size=9GiB', 'is a list; give an index, as in nodes.master.disks.0.size'],
  ['nodes.master.disks.5.size=9GiB', 'has 1 item and no index 5'],
  ['nodes.master.disks.1=null', 'has 1 item and no index 1'],
  ['name.first=a', '--set: name: is one value'],
  ['cluster.upgrades=[1.34.0', '--set: cluster.upgrades: not valid YAML'],
  ['extends=lab-ha', 'only in a file'],
])('--set %s is refused', async (assignment, message) => {
  expect(await problemsOf('lab-single', assignment)).toEqual(only(message));
});

test('--release and --upgrade-to outrank --set, and are named when they are wrong', async () => {
  const overrides = { set: ['cluster.release=1.31.0'], release: 'v1.32.1', upgradeTo: ['1.33.0', '1.33.2'] };
  expect((await loadTopology('lab-ha', overrides)).plan.cluster).toEqual({
    distro: 'kubeadm',
    release: '1.32.1',
    upgrades: ['1.33.0', '1.33.2'],
  });
  expect(await refused(loadTopology('lab-ha', { release: '', upgradeTo: ['latest'] }))).toEqual([
    expect.stringMatching(/^--upgrade-to: cluster.upgrades.0: latest is not/),
    expect.stringMatching(/^--release: cluster.release: is empty/),
  ]);
});
