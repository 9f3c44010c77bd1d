import { describe, expect, it } from 'vitest';
import { GiB, MiB } from '../../../harness/support/units.js';
import { conditionList, iso, node, play, pod, reboot, start } from './script.js';

describe('etcd-connection-storm', () => {
  it("does not add the burst of a master's reboot to the trickle after it", () => {
    const run = play({ limits: { 'etcd-connection-storm': { after: 10_000 } } });
    const reject = () => run.log('master-0', '{"msg":"rejected connection","remote-addr":"10.0.0.9:1"}');
    reboot(run, 'master-0', () => Array.from({ length: 120 }, reject));
    run.wait(60, (second) => second % 5 === 0 && reject());
    expect(run.troubled()).toEqual({});
  });

  it.each([
    [4, 200, 'fail'],
    [100, 2, 'warn'],
    [0.5, 200, 'pass'],
  ])('at %d a second for %d seconds: %s', (rate, seconds, verdict) => {
    const run = play();
    run.wait(seconds, (second) => {
      for (let sent = Math.floor(rate * second); sent < Math.floor(rate * (second + 1)); sent += 1) {
        run.log('master-0', '{"msg":"rejected connection","remote-addr":"10.0.0.9:1","error":"EOF"}');
      }
    });
    run.wait(200);
    expect(run.check('etcd-connection-storm').verdict).toBe(verdict);
  });
});

describe('etcd-slow', () => {
  const histogram = (fast, slow) => ({
    buckets: [
      [0.008, fast],
      [0.512, fast],
      [1.024, fast + slow],
      [null, fast + slow],
    ],
    count: fast + slow,
  });
  const scrape = (run, seconds, fsync) =>
    run.wait(seconds, (second) => {
      const state = { hasLeader: true, isLeader: false, leaderChanges: 0, commit: histogram(second, 0) };
      if (second % 5 === 0) run.emit({ kind: 'etcd-metrics', member: 'master-0', ...state, fsync: fsync(second) });
    });
  const limits = { 'etcd-slow': { after: 60_000 } };

  it("fails on recent fsyncs however fast the earlier ones were, and gives the hypervisor's load", () => {
    const run = play({ limits });
    scrape(run, 80, (second) => histogram(1e6 + 20 * second, second));
    expect(run.check('etcd-slow').findings).toMatchObject([
      {
        severity: 'fail',
        details: ['fsync: 99th percentile above 512ms (limit 500ms)', 'hypervisor: load up to 5.0 on 2 CPUs'],
      },
    ]);
  });

  it('passes slow fsyncs that are long past, across a restart of the member', () => {
    const run = play({ limits });
    scrape(run, 80, (second) => histogram(5000 + second, 900));
    scrape(run, 80, (second) => histogram(second, 0));
    expect(run.troubled()).toEqual({});
  });

  it('warns of one slow fsync, and fails stalls that go on', () => {
    const run = play({ limits });
    const stall = () => run.log('master-1', '{"msg":"slow fdatasync","took":"1.5s"}');
    stall();
    expect(run.check('etcd-slow').findings).toMatchObject([{ severity: 'warn', summary: 'waited 1.5s for one fsync' }]);
    run.wait(100, (second) => second % 10 === 0 && stall());
    expect(run.check('etcd-slow').verdict).toBe('fail');
  });
});

describe('disk-pressure', () => {
  const disk = (run, availableBytes) =>
    run.emit({ kind: 'disk', node: 'worker-0', mount: '/', sizeBytes: 10 * GiB, availableBytes });

  it('fails pressure during an install that cleared, and names the pod and the disk', () => {
    const run = play({ hold: true });
    disk(run, 200 * MiB);
    run.log('worker-0', 'Failed to admit pod a_shop(0a1b) - node has conditions: [DiskPressure]');
    run.wait(400);
    run.phase('install', 'passed');
    expect(run.check('disk-pressure').findings).toMatchObject([
      { severity: 'fail', details: ['refused pods: shop/a', 'fullest disk: / had 200MiB free of 10GiB'] },
    ]);
  });

  it('fails the condition, and ends with it', () => {
    const run = play();
    run.object(node('worker-0', { DiskPressure: 'True' }));
    run.wait(3);
    run.object(node('worker-0'));
    run.wait(3);
    expect(run.check('disk-pressure').findings).toMatchObject([{ severity: 'fail', to: iso(3) }]);
  });

  it.each([
    ['a fall that empties it in time', 3600, (second) => 8 * GiB - second * 3 * MiB, 'warn'],
    ['the same fall in a short soak', 600, (second) => 8 * GiB - second * 3 * MiB, 'pass'],
    ['one big download', 3600, (second) => (second < 150 ? 8 : 4) * GiB, 'pass'],
  ])('on %s', (_, soakSeconds, available, verdict) => {
    const run = play();
    run.phase('soak', 'started', { until: start + soakSeconds * 1000 });
    run.wait(300, (second) => second % 5 === 0 && disk(run, available(second)));
    expect(run.check('disk-pressure').verdict).toBe(verdict);
  });

  it('ignores the evictions and events that a kept cluster came with', () => {
    const run = play({ boot: 'attach' });
    const message = 'The node was low on resource: ephemeral-storage.';
    run.object(pod('a', { status: { phase: 'Failed', reason: 'Evicted', message } }));
    run.object({ kind: 'Event', involvedObject: { kind: 'Node', name: 'worker-0' }, reason: 'NodeHasDiskPressure' });
    run.log('worker-0', 'write /x: no space left on device', start - 60_000);
    run.wait(10);
    expect(run.troubled()).toEqual({});
    run.object(pod('b', { status: { phase: 'Failed', reason: 'Evicted', message } }));
    expect(run.check('disk-pressure').findings).toMatchObject([
      { severity: 'fail', details: ['evicted pods: shop/b'] },
    ]);
  });
});

describe('node-not-ready', () => {
  const away = (run, name) => {
    run.object(node(name, { Ready: 'Unknown' }));
    run.wait(100);
    run.object(node(name));
  };

  it.each([
    ['its own reboot', 3, 'worker-0', {}],
    ['the reboot of the only master', 1, 'master-0', {}],
    ['the reboot of one of three masters', 3, 'master-0', { 'node-not-ready': 'fail' }],
  ])('for a worker that is unready during %s', (_, masters, rebooted, troubled) => {
    const run = play({ masters });
    reboot(run, rebooted, () => away(run, 'worker-0'));
    expect(run.troubled()).toEqual(troubled);
  });

  it('fails a node that does not come back', () => {
    const run = play({ limits: { 'node-not-ready': { planned: 90_000 } } });
    reboot(run, 'worker-0', () => away(run, 'worker-0'));
    expect(run.check('node-not-ready').findings).toMatchObject([
      { summary: 'was unready for 1m40s of planned work (limit 1m30s)' },
    ]);
  });
});

describe('operator-degraded and upgrade-stuck', () => {
  const operator = (Degraded) => ({
    kind: 'ClusterOperator',
    metadata: { name: 'dns' },
    status: { conditions: conditionList({ Degraded }) },
  });

  it('gives an operator longer in an upgrade than in a soak', () => {
    const [upgrade, soak] = ['upgrade', 'soak'].map((phase) => {
      const run = play({ distro: 'openshift' });
      run.phase(phase, 'started');
      run.object(operator('True'));
      run.wait(200);
      run.object(operator('False'));
      return run.check('operator-degraded').verdict;
    });
    expect([upgrade, soak]).toEqual(['pass', 'fail']);
    expect(play().check('operator-degraded').verdict).toBe('skipped');
  });

  it('gives an operator longer for as long as a rollout lasts', () => {
    const run = play({ distro: 'openshift' });
    run.emit({ kind: 'rollout', pool: 'worker', state: 'started' });
    run.object(operator('True'));
    run.wait(400);
    expect(run.troubled()['operator-degraded']).not.toBe('fail');
    run.emit({ kind: 'rollout', pool: 'worker', state: 'ended' });
    run.wait(130);
    expect(run.check('operator-degraded').verdict).toBe('fail');
  });

  it.each([
    [1, 'True', false],
    [1, 'False', true],
    [3, 'True', true],
  ])(
    'with %i masters and Progressing=%s on the API server, a minute without it fails: %s',
    (masters, Progressing, fails) => {
      const run = play({ distro: 'openshift', masters });
      run.object({
        kind: 'ClusterOperator',
        metadata: { name: 'kube-apiserver' },
        status: { conditions: conditionList({ Progressing }) },
      });
      run.apiError = 'connection refused';
      run.wait(60);
      expect(run.check('api-unavailable').verdict === 'fail').toBe(fails);
    },
  );

  it('fails a late upgrade, and says where it stands', () => {
    const run = play({ limits: { 'upgrade-stuck': { after: 60_000 } } });
    run.phase('upgrade', 'started', { release: '1.34.3' });
    run.step('master-1', 'control-plane', 'started');
    run.wait(59);
    expect(run.troubled()).toEqual({});
    run.wait(2);
    expect(run.check('upgrade-stuck').findings).toMatchObject([
      { severity: 'fail', details: ['release: 1.34.3', 'latest: control-plane of master-1 started'] },
    ]);
  });

  it('fails a pool that stays degraded short of its update', () => {
    const run = play({ distro: 'openshift', limits: { 'upgrade-stuck': { blocked: 30_000 } } });
    const status = { machineCount: 3, updatedMachineCount: 1, conditions: conditionList({ Degraded: 'True' }) };
    run.object({ kind: 'MachineConfigPool', metadata: { name: 'worker' }, status });
    run.wait(31);
    expect(run.check('upgrade-stuck').findings).toMatchObject([{ severity: 'fail', subject: 'pool/worker' }]);
  });
});

it("holds nothing against a cluster once its host has no room for the guests' disks", () => {
  const verdictAfter = (load) => {
    const run = play();
    run.emit({ kind: 'load', load: 1, cpus: 2, ...load });
    run.etcd = { 'master-0': 'down', 'master-1': 'down', 'master-2': 'down' };
    run.wait(60);
    return run.check('etcd-quorum').verdict;
  };
  expect([verdictAfter({}), verdictAfter({ full: true })]).toEqual(['fail', expect.not.stringMatching('fail')]);
});

describe('topology-drift', () => {
  const declared = { vcpus: 4, memoryBytes: 8 * GiB, mounts: [{ mount: '/', sizeBytes: 100 * GiB }] };

  it.each([
    [{ memoryBytes: 7.6 * GiB, mounts: [{ mount: '/', sizeBytes: 99.5 * GiB }] }, []],
    [{ vcpus: 1, memoryBytes: 4 * GiB }, ['has 1 vCPU (declared 4); 4GiB of memory (declared 8GiB)']],
    [{ mounts: [{ mount: '/', sizeBytes: 8 * GiB }] }, ['has 8GiB under / (declared 100GiB)']],
    [{ mounts: [] }, ['has no device under / (declared 100GiB)']],
  ])('on a guest with %j', (seen, summaries) => {
    const run = play({ declared });
    run.emit({ kind: 'guest', node: 'worker-0', ...declared, ...seen });
    const { verdict, findings } = run.check('topology-drift');
    expect([verdict, findings.map(({ summary }) => summary)]).toEqual([
      summaries.length > 0 ? 'fail' : 'pass',
      summaries,
    ]);
  });

  it.each([
    [50_000, []],
    [-3 * 3_600_000 - 200, ["warn is 3h behind the workstation's"]],
    [90_000, ["warn is 1m30s ahead of the workstation's"]],
  ])('on a clock that is %d ms ahead', (aheadMs, told) => {
    const run = play();
    run.emit({ kind: 'clock', node: 'worker-0', aheadMs });
    run.wait(600);
    expect(run.check('topology-drift').findings.map(({ severity, summary }) => `${severity} ${summary}`)).toEqual(told);
  });
});
