import { describe, expect, it } from 'vitest';
import { createLogParser } from '../../../harness/readers/log-line.js';
import { play, reboot } from './script.js';

const parse = createLogParser([]);
const ids = ['process-crashed', 'kernel-error', 'unit-failed'];

/** A run that follows the control plane's logs. */
function following(options) {
  const run = play(options);
  const [cluster] = run.history;
  run.emit({ ...cluster, sources: [...new Set([...cluster.sources, 'control-plane-log', 'console'])] });
  run.gap('control-plane-log/master-0', 'closed');
  run.say = (unit, message, node = 'master-0', at = run.now) =>
    run.emit(...parse([{ at, node, unit, message, origin: { source: 'log', text: message } }]));
  run.fault = (node, state) => run.emit({ kind: 'fault', id: 1, node, state, description: 'a fault' });
  run.crashes = () => Object.fromEntries(Object.entries(run.troubled()).filter(([id]) => ids.includes(id)));
  return run;
}

const klog = (level, text) => `${level}0506 07:00:01.000001       1 server.go:10] ${text}`;
const panic = klog('E', '"Observed a panic" panic="runtime error: index out of range [3]" stacktrace=<');
const leaseLost = klog('E', '"Leaderelection lost"');
const fatal = klog('F', 'Error creating leases: context deadline exceeded');
const failed = (name) => `${name}.service: Failed with result 'exit-code'.`;
const restart = (run, name, counter) => {
  run.say('systemd', failed(name));
  run.wait(10);
  run.say('systemd', `${name}.service: Scheduled restart job, restart counter is at ${counter}.`);
  run.say('systemd', `Started ${name}.service - A service.`);
  run.wait(5);
};

it('skips the checks for a run that did not follow the logs of the control plane', () => {
  const run = following();
  expect(ids.map((id) => run.check(id).verdict)).toEqual(['pass', 'pass', 'pass']);
  run.emit({ ...run.history[0], at: run.now, sources: ['api', 'journal'] });
  expect([...ids, 'log-errors'].map((id) => run.check(id).verdict)).toEqual(Array(4).fill('skipped'));
});

it('does not pass kernel-error for containers, which have no kernel log', () => {
  const run = following();
  run.emit({ ...run.history[0], at: run.now, sources: ['journal', 'control-plane-log', 'load'] });
  expect(ids.map((id) => run.check(id).verdict)).toEqual(['pass', 'skipped', 'pass']);
});

describe('process-crashed', () => {
  it.each([
    ['kube-apiserver', panic, /index out of range/],
    ['kube-apiserver', klog('I', 'http2: panic serving 192.0.2.1:4000: assignment to nil map'), /nil map/],
    ['kubelet', 'panic: close of closed channel [recovered]', /closed channel/],
    ['containerd', 'fatal error: concurrent map writes', /concurrent map/],
    ['etcd', '{"level":"panic","msg":"failed to commit","error":"disk is gone"}', /failed to commit: disk is gone/],
    ['crio', 'time="2030-05-06T07:00:01Z" level=fatal msg="bad storage driver"', /bad storage driver/],
    ['kubelet', klog('E', '"command failed" err="swap is on"'), /swap is on/],
    ['kube-apiserver', fatal, /creating leases/],
    ['kube-scheduler', leaseLost, /election lost/],
  ])('fails when %s logs %s', (unit, line, says) => {
    const run = following();
    run.say(unit, line);
    expect(run.check('process-crashed').findings).toMatchObject([
      { severity: 'fail', subject: `process/master-0/${unit}`, details: [expect.stringMatching(says)] },
    ]);
  });

  it.each([
    ['kube-apiserver', klog('E', 'Observed a panic: killing connection/stream because serving request timed out')],
    ['kubelet', klog('I', '"Updating kernel flag" flag="kernel/panic"')],
    ['kubelet', klog('I', `"Probe failed" output="${fatal}"`)],
    ['kubelet', '\tpanic: the last words of a pod'],
    ['kubelet', klog('E', '"command failed" err="open /var/lib/kubelet/config.yaml: no such file or directory"')],
    ['my-script', 'panic: not a part of the cluster'],
  ])('passes when %s logs %s', (unit, line) => {
    const run = following();
    run.say(unit, line);
    expect(run.crashes()).toEqual({});
  });

  it('gives the reason and the request of a panic that takes many lines', () => {
    const run = following();
    run.say('kube-apiserver', klog('E', '"Observed a panic" panic=<'));
    run.say('kube-apiserver', '\truntime error: nil pointer dereference');
    run.say('kube-apiserver', klog('E', `"apiserver panic'd" method="PATCH" URI="/api/v1/pods/a" auditID="1"`));
    expect(run.check('process-crashed').findings[0].details).toEqual([
      'says: Observed a panic',
      'runtime error: nil pointer dereference',
      'method="PATCH" URI="/api/v1/pods/a"',
    ]);
  });

  it('expects exits, but no panic, during set-up and while a master reboots', () => {
    const run = following({ hold: true });
    const early = run.now;
    run.say('kube-apiserver', fatal);
    run.wait(1);
    run.phase('install', 'passed');
    run.say('kube-apiserver', fatal, 'master-0', early);
    reboot(run, 'master-1', () => run.say('kube-scheduler', leaseLost));
    run.step('master-1', 'uncordon', 'passed');
    const during = run.now;
    run.wait(200);
    run.say('kube-scheduler', leaseLost, 'master-1', during);
    expect(run.crashes()).toEqual({});
    reboot(run, 'master-1', () => run.say('kube-apiserver', panic));
    expect(run.crashes()).toEqual({ 'process-crashed': 'fail' });
  });

  it.each([
    ['master-2', 'warn'],
    ['worker-0', 'fail'],
  ])('with a fault on %s, gives a lost lease %s', (node, verdict) => {
    const run = following();
    run.fault(node, 'injected');
    run.say('kube-scheduler', leaseLost);
    expect(run.crashes()).toEqual({ 'process-crashed': verdict });
  });

  it('stops excusing exits two minutes after a fault', () => {
    const run = following();
    run.fault('master-0', 'injected');
    run.fault('master-0', 'undone');
    run.wait(121);
    run.say('kube-apiserver', fatal);
    expect(run.crashes()).toEqual({ 'process-crashed': 'fail' });
  });

  it('does not blame a lost lease on the cluster when the hypervisor is overloaded', () => {
    const run = following();
    run.emit({ kind: 'load', load: 9, cpus: 2 });
    run.say('kube-scheduler', leaseLost);
    expect(run.check('process-crashed').findings).toMatchObject([
      { severity: 'warn', likelyCause: 'the hypervisor is overloaded' },
    ]);
  });
});

describe('kernel-error', () => {
  const hung = 'INFO: task etcd:812 blocked for more than 120 seconds.';

  it.each([
    'BUG: kernel NULL pointer dereference, address: 0000000000000008',
    hung,
    'watchdog: BUG: soft lockup - CPU#1 stuck for 23s! [kubelet:900]',
    'rcu: INFO: rcu_sched detected stalls on CPUs/tasks:',
    'blk_update_request: I/O error, dev vda, sector 2048 op 0x1:(WRITE)',
    'EXT4-fs error (device vda1): ext4_lookup:1700: inode #2: comm ls: deleted inode referenced',
    'XFS (vda4): Corruption of in-memory data detected.  Shutting down filesystem',
  ])('fails on %s', (line) => {
    const run = following();
    run.say('kernel', line);
    expect(run.check('kernel-error').findings).toMatchObject([
      { severity: 'fail', subject: 'node/master-0', details: [`kernel: ${line}`] },
    ]);
  });

  it('passes an empty drive, a crash of a program, and the words of anyone but the kernel', () => {
    const run = following();
    run.say('kernel', 'I/O error, dev fd0, sector 0 op 0x0:(READ)');
    run.say('kernel', 'traps: app[7] general protection fault ip:1 sp:2');
    run.say('my-script', hung);
    expect(run.crashes()).toEqual({});
  });

  it('only warns of a hung task on a node whose disk the suite has stalled', () => {
    const run = following();
    run.fault('master-0', 'injected');
    run.say('kernel', hung);
    expect(run.crashes()).toEqual({ 'kernel-error': 'warn' });
  });
});

describe('unit-failed', () => {
  it('fails a service that stays failed', () => {
    const run = following();
    run.say('systemd', failed('backup'));
    run.wait(59);
    expect(run.crashes()).toEqual({ 'unit-failed': 'warn' });
    run.wait(2);
    expect(run.check('unit-failed').findings).toMatchObject([
      { severity: 'fail', subject: 'unit/master-0/backup.service' },
    ]);
  });

  it('warns of a restart, and has one failure for a service that keeps failing', () => {
    const run = following();
    restart(run, 'kubelet', 40);
    run.wait(120);
    expect(run.crashes()).toEqual({ 'unit-failed': 'warn' });
    for (const counter of [41, 42, 43]) restart(run, 'kubelet', counter);
    expect(run.check('unit-failed').findings).toMatchObject([
      { severity: 'fail', summary: 'failed 4 times and was restarted (limit 2 in 10m)' },
    ]);
  });

  it('expects failures during set-up, a shutdown and a fault, and of chores', () => {
    const run = following({ hold: true });
    for (const counter of [1, 2, 3, 4]) restart(run, 'kubelet', counter);
    run.phase('install', 'passed');
    run.say('systemd', failed('dnf-makecache'));
    reboot(run, 'master-0', () => run.say('systemd', failed('containerd')));
    run.fault('master-1', 'injected');
    run.say('systemd', failed('containerd'), 'master-1');
    run.wait(200);
    expect(run.crashes()).toEqual({});
  });
});
