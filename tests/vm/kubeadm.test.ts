import { afterAll, expect, test } from 'vitest';
import { readState } from '../../harness/hypervisor/state.js';
import { describeLab, failedChecks, history, json, read, suite, useEmptyLab, virtsoak } from '../lab/lab.js';
import { inLibvirt, useRemoteLab } from '../lab/remote.js';

const partitions = '[{ mount: /srv, size: 512MiB, filesystem: xfs }, { mount: /srv/inner, size: 256MiB }]';
const layout = [
  'nodes.master.disks.0.partitions=[{ mount: /var/log, size: 1GiB }]',
  `nodes.master.disks.2={ size: 1GiB, bus: scsi, cache: writethrough, iops: 500, partitions: ${partitions} }`,
  'nodes.master.disks.3={ size: 300MiB, bus: sata, mount: /mnt/slow }',
].flatMap((assignment) => ['--set', assignment]);

describeLab('kubeadm in emulated virtual machines', () => {
  useEmptyLab();
  const lab = useRemoteLab();
  afterAll(() => virtsoak('down', 'lab-vm', '--force'));
  const look = () => json('run', suite('look'), '--cluster', 'lab-vm', '--param', 'device=/dev/vdb');

  test('a node whose boot ends in the emergency shell fails boot-failed, which quotes the cause', async () => {
    const run = await json('run', suite('unbootable'), '-t', 'lab-vm');
    expect([run.code, failedChecks(run)], run.all).toEqual([1, ['boot-failed']]);
    const [{ subject, details }] = run.checks.find(({ id }) => id === 'boot-failed').findings;
    expect([subject, details[0]]).toEqual(['node/master-0', expect.stringMatching(/Failed to mount .*\/mnt\/broken/)]);
  });

  test('a node with etcd on a second disk becomes Ready, with each bus and partition as declared', async () => {
    const up = await virtsoak('up', '-t', 'lab-vm', ...layout);
    expect(up.code, up.all).toBe(0);
    const run = await look();
    expect(run.tests[0].outcome, run.all).toBe('passed');
    const { mounts } = history(run.dir).find(({ kind }) => kind === 'guest');
    expect(mounts.map(({ mount }) => mount)).toEqual([
      '/',
      '/var/log',
      '/var/lib/etcd',
      '/srv',
      '/srv/inner',
      '/mnt/slow',
    ]);
    expect(read(run.dir, 'evidence/master-0/console.log')).toMatch(
      /^\S+ master-0 console: \[ +0\.000000\] Linux version/,
    );
    const types = await virtsoak('ssh', 'lab-vm', '--', 'stat', '--file-system', '--format=%T', '/srv', '/srv/inner');
    expect(types.stdout).toBe('xfs\next2/ext3\n');
  });

  test('a restore brings back what each disk held at the checkpoint, flushed or not', async () => {
    const files = ['/root/mark', '/srv/mark', '/mnt/slow/mark'];
    const mark = (text) => virtsoak('ssh', 'lab-vm', '--', 'sh', '-c', `echo ${text} | tee ${files.join(' ')}`);
    await mark('before');
    const saved = await virtsoak('checkpoint', 'lab-vm', '--name', 'marked');
    expect(saved.code, saved.all).toBe(0);
    await mark('after');
    const restored = await virtsoak('restore', 'marked');
    expect(restored.code, restored.all).toBe(0);
    expect((await virtsoak('ssh', 'lab-vm', '--', 'cat', ...files)).stdout).toBe('before\n'.repeat(3));
  });

  test("a disk that is resized behind the harness's back fails topology-drift", async () => {
    const [{ uuid }] = (await readState(lab.hypervisor, 'lab-vm')).layout.guests;
    await lab.sh('virsh -c qemu:///system blockresize "$1" vdb 3GiB', uuid);
    const run = await look();
    expect([run.code, failedChecks(run)], run.all).toEqual([1, expect.arrayContaining(['topology-drift'])]);
    expect(run.all).toContain('3GiB under /var/lib/etcd (declared 2GiB)');
  });

  test("down leaves nothing of it, and all of a neighbour's that is named alike", async () => {
    await lab.sh('virsh vol-create-as default lab-vm-master-0-0.qcow2 1M --format qcow2');
    const down = await virtsoak('down', 'lab-vm');
    await virtsoak('gc', '--checkpoint', 'marked');
    expect([down.code, await inLibvirt(lab)], down.all).toEqual([0, ['lab-vm-master-0-0.qcow2']]);
    await lab.sh(
      'virsh vol-delete --pool default lab-vm-master-0-0.qcow2; test -z "$(find /var/log/libvirt/qemu -mindepth 1 -type d)"',
    );
  });
});
