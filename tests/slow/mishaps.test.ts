import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import {
  describeLab,
  failedChecks,
  filesHolding,
  json,
  limits,
  out,
  read,
  resultOf,
  suite,
  useEmptyLab,
  virtsoak,
  work,
} from '../lab/lab.js';
import { inLibvirt, useRemoteLab } from '../lab/remote.js';

/** Containers have the kernel's clock, so it is the workstation's that is moved. */
const clockAt = (offset) => ({
  LD_PRELOAD: execFileSync('faketime', ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim(),
  FAKETIME: offset,
  FAKETIME_DONT_FAKE_MONOTONIC: '1',
});

describeLab('mishaps around a healthy cluster', () => {
  useEmptyLab();
  const lab = useRemoteLab();
  const run = (args, env) => lab.start(['run', ...args, '--cluster', 'kept', '--json'], env);

  test('no secret of a pod, and no key or token of the install, is in a run directory', async () => {
    const [file, planted] = [path.join(out, 'secrets'), randomBytes(24).toString('base64')];
    writeFileSync(file, planted);
    const result = await json('run', suite('secrets'), '-t', 'lab-single', '--param', `file=${file}`);
    expect(result.tests[0].outcome, result.all).toBe('passed');
    expect(read(result.dir, 'evidence/master-0/journal.log')).toContain('Name:REGISTRY_HTTP_SECRET,Value:[redacted],');
    expect(filesHolding(result.dir, ['planted line', btoa(planted)])).toEqual([]);
    expect(read(result.dir, 'evidence/suite/secret.yaml')).toContain('any: REDACTED');
    expect([result.all.includes(planted), statSync(path.join(result.dir, 'evidence')).mode & 0o777]).toEqual([
      false,
      0o700,
    ]);
    const { token, adminKey, keys } = JSON.parse(read(file));
    expect(filesHolding(result.dir, [planted, token.split('.')[1], adminKey, 'PRIVATE KEY', ...keys])).toEqual([]);
  });

  test('builds one on a filesystem of its own', async () => {
    await lab.sh('mount -t tmpfs -o size=5g tmpfs ~/.virtsoak/disks');
    const up = await lab.start(['up', '-t', 'lab-single', '--name', 'kept']).ended;
    expect(up.code, up.all).toBe(0);
  });

  test('clocks that are hours behind are named, and change no verdict or time', async () => {
    const healthy = await resultOf(run(['smoke'], clockAt('+3h')));
    expect([healthy.code, healthy.checks.flatMap(({ findings }) => findings)], healthy.all).toMatchObject([
      0,
      [{ severity: 'warn', subject: 'clock/master-0', summary: "is 3h behind the workstation's" }],
    ]);
    const args = [suite('fault'), '--param', 'fault=image', ...limits({ 'image-pull.after': '5s' })];
    const broken = await resultOf(run(args, clockAt('+3h')));
    expect([broken.code, failedChecks(broken)], broken.all).toEqual([1, ['image-pull']]);
    const [{ from }] = broken.checks.find(({ id }) => id === 'image-pull').findings;
    expect([broken.startedAt < from, from < broken.endedAt]).toEqual([true, true]);
  });

  test.for([
    ['--cluster', 'kept'],
    ['-t', 'lab-single'],
  ])('clocks that are hours ahead give no verdict (%s)', async (where) => {
    const before = await inLibvirt(lab);
    const result = await lab.start(['run', 'smoke', ...where], clockAt('-3h')).ended;
    expect([result.code, result.stdout], result.all).toEqual([
      3,
      expect.stringContaining("the host's clock is 3h ahead"),
    ]);
    expect(await inLibvirt(lab)).toEqual(before);
  });

  test('a checkpoint that cannot be stored leaves nothing of itself, and the guests running', async () => {
    await lab.sh('mount -t tmpfs -o ro tmpfs ~/.virtsoak/checkpoints');
    const saved = await lab.start(['checkpoint', 'kept']).ended;
    await lab.sh('umount ~/.virtsoak/checkpoints');
    expect([saved.code, saved.all]).toEqual([3, expect.stringContaining('Read-only file system')]);
    expect(await lab.sh('find ~/.virtsoak/ -name checkpoint.json')).toBe('');
    expect((await json('ls')).clusters).toMatchObject([{ running: 2 }]);
  });

  test('a restore that a wrong clock rules out leaves the cluster, and one that can work replaces it', async () => {
    const onNode = async (...argv) => (await virtsoak('ssh', 'kept', '--', ...argv)).code;
    const saved = await lab.start(['checkpoint', 'kept']).ended;
    expect([saved.code, await onNode('touch', '/root/later')], saved.all).toEqual([0, 0]);
    const refused = await lab.start(['restore', 'kept'], clockAt('-3h')).ended;
    expect([refused.code, refused.all]).toEqual([3, expect.stringContaining("the host's clock is 3h ahead")]);
    expect(await onNode('test', '-e', '/root/later')).toBe(0);
    const restored = await lab.start(['restore', 'kept']).ended;
    expect([restored.code, await onNode('test', '-e', '/root/later')], restored.all).toEqual([0, 1]);
  });

  test('a filesystem that fills up under the disks ends the run with no verdict, and is named', async () => {
    // Its test fails at once, so the run is over before the next sample of the host is due.
    const running = run(work('write'));
    await running.said(/writing/);
    await lab.sh('cd ~/.virtsoak/disks; cat /dev/zero >filler || true');
    const result = await resultOf(running);
    expect([result.code, failedChecks(result), result.errors], result.all).toEqual([
      3,
      [],
      [expect.stringMatching(/^ssh:\/\/hv has only .* free for the guests' disks in /)],
    ]);
  });

  test('no cluster is built on it, and the one that is there can be removed', async () => {
    const refused = await lab.start(['run', 'smoke', '-t', 'lab-single']).ended;
    expect([refused.code, refused.stdout], refused.all).toEqual([
      3,
      expect.stringMatching(/free in .*disks; lab-single needs/),
    ]);
    expect([(await virtsoak('down', 'kept')).code, await inLibvirt(lab)]).toEqual([0, []]);
    await lab.sh('umount ~/.virtsoak/disks');
  });
});
