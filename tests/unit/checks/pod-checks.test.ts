import { describe, expect, it } from 'vitest';
import { iso, play, pod, reboot } from './script.js';

describe('crash-loop', () => {
  it('follows a loop through the moments in which the container runs', () => {
    const run = play({ limits: { 'restart-churn': { restarts: 9 } } });
    for (const [restarts, backOff] of [10, 20, 40, 80, 40].entries()) {
      run.object(pod('a', { waiting: 'CrashLoopBackOff', restarts, exit: { exitCode: 2 } }));
      run.wait(backOff);
      run.object(pod('a', { restarts: restarts + 1 }));
      run.wait(3);
    }
    expect(run.check('crash-loop').findings).toMatchObject([
      {
        severity: 'fail',
        subject: 'pod/shop/a',
        from: iso(0),
        details: expect.arrayContaining(['last exit: code 2 (Error)']),
      },
    ]);
  });

  it('says nothing of back-offs in an install or after a reboot', () => {
    const run = play({ hold: true });
    const loop = (seconds) => {
      run.object(pod('a', { waiting: 'CrashLoopBackOff' }));
      run.wait(seconds);
      run.object(pod('a'));
    };
    loop(400);
    run.phase('install', 'passed');
    reboot(run, 'worker-0', () => run.wait(20));
    loop(60);
    run.wait(300);
    expect(run.troubled()).toEqual({});
  });
});

describe('restart-churn', () => {
  const restart = (run, times, everySeconds, each = (step) => step()) => {
    for (let restarts = 51; restarts <= 50 + times; restarts += 1) {
      each(() => run.object(pod('a', { restarts })));
      run.wait(everySeconds);
    }
  };
  const started = (options) => {
    const run = play(options);
    run.object(pod('a', { restarts: 50 }));
    return run;
  };

  it('fails a rate, and ignores the count that a pod came with', () => {
    const run = started({ boot: 'attach' });
    restart(run, 3, 10);
    expect(run.troubled()).toEqual({});
    run.object(pod('a', { restarts: 54 }));
    expect(run.check('restart-churn').findings).toMatchObject([
      { severity: 'fail', summary: 'restarted 4 times (limit 3 in 1h)' },
    ]);
  });

  it('fails a slow churn by the day', () => {
    const run = started({ limits: { 'restart-churn': { window: 20_000 } } });
    restart(run, 11, 10);
    expect(run.check('restart-churn').findings).toMatchObject([{ summary: 'restarted 11 times (limit 10 in 24h)' }]);
  });

  it("excuses a node's own reboots, and not another's", () => {
    const [own, other] = ['worker-0', 'master-0'].map((name) => {
      const run = started();
      restart(run, 5, 10, (step) => reboot(run, name, step));
      return run.troubled();
    });
    expect([own, other]).toEqual([{}, { 'restart-churn': 'fail' }]);
  });

  it("excuses a controller that loses its lease while another master's API server restarts", () => {
    const run = play();
    for (let restarts = 0; restarts < 6; restarts += 1) {
      const scheduler = pod('kube-scheduler', { node: 'master-0', restarts });
      scheduler.metadata.namespace = 'kube-system';
      reboot(run, 'master-1', () => run.object(scheduler));
    }
    expect(run.troubled()).toEqual({});
  });
});

describe('oom-killed', () => {
  const killed = (seconds) => pod('a', { exit: { exitCode: 137, reason: 'OOMKilled', finishedAt: iso(seconds) } });

  it('counts each kill once, and not those from before the run', () => {
    const run = play({ boot: 'attach' });
    run.object(killed(-900));
    run.wait(10);
    run.object(killed(-900));
    expect(run.troubled()).toEqual({});
    run.object(killed(10));
    run.wait(5);
    run.object(killed(10));
    expect(run.check('oom-killed').findings).toMatchObject([
      { severity: 'fail', summary: 'had 1 out-of-memory kill (limit 0 in 1h)' },
    ]);
  });

  it("takes the kernel's lines about one kill for one", () => {
    const run = play({ limits: { 'oom-killed': { kills: 1 } } });
    run.log('worker-0', 'java invoked oom-killer: gfp_mask=0x0');
    run.log('worker-0', 'Out of memory: Killed process 9 (java)');
    expect(run.check('oom-killed').findings).toMatchObject([{ severity: 'warn', details: ['killed: java'] }]);
  });
});

describe('static-pod-invalid', () => {
  const complaint = (error) => `"Could not process manifest file" err="${error}" path="/m/etcd.yaml"`;

  it("fails at the kubelet's second complaint, and is the cause of what follows", () => {
    const run = play({ limits: { 'drain-stuck': { after: 5000 } } });
    run.wait(
      21,
      (second) => second % 20 === 0 && run.log('master-0', complaint('invalid pod: [image: Required value]')),
    );
    run.step('master-1', 'drain', 'started');
    run.wait(6);
    expect(run.check('static-pod-invalid').findings).toMatchObject([
      { severity: 'fail', subject: 'manifest/master-0/etcd.yaml' },
    ]);
    expect(run.check('drain-stuck').findings[0].likelyCause).toMatch(/see static-pod-invalid$/);
  });

  it('says nothing of a file that was read while it was written', () => {
    const run = play();
    run.log('master-0', complaint("couldn't parse as pod(Object 'Kind' is missing in 'null')"));
    run.wait(60);
    expect(run.troubled()).toEqual({});
  });
});

describe('cert-expired', () => {
  it('holds back a warning that has no length yet', () => {
    const run = play();
    run.log('worker-0', 'x509: certificate has expired');
    expect(run.troubled()).toEqual({});
    run.wait(2, () => run.log('worker-0', 'x509: certificate has expired'));
    expect(run.troubled()).toEqual({ 'cert-expired': 'warn' });
  });

  it('fails refusals that go on, and suspects the clock of one that is not valid yet', () => {
    const run = play();
    const refusal = 'x509: certificate has expired or is not yet valid: current time A is before B';
    run.wait(130, () => run.log('worker-0', refusal));
    expect(run.check('cert-expired').findings).toMatchObject([
      { severity: 'fail', likelyCause: expect.stringMatching(/clock/) },
    ]);
  });
});
