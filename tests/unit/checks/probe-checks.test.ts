import { describe, expect, test } from 'vitest';
import { play } from './script.js';

function probed(options) {
  const run = play(options);
  const [cluster] = run.history;
  run.emit({ ...cluster, sources: [...cluster.sources, 'probe', 'probe-log'] });
  for (const watch of ['probe/api-write', 'probe-log/deployment']) run.gap(watch, 'closed');
  const probe = (name, state, more) => run.emit({ kind: 'probe', name, state, ...more });
  const fault = (node, state) => run.emit({ kind: 'fault', id: 1, type: 'kill-node', node, state, description: '' });
  const verdict = () => run.check('probe-failed').verdict;
  const seconds = (name) => run.judge.disruption().find((each) => each.name === name);
  return { run, probe, fault, verdict, seconds };
}

describe('probe-failed', () => {
  test.for(['failed', 'slow'])(
    'a probe that is %s for longer than the limit fails, whatever came before and after',
    (state) => {
      const { run, probe, verdict } = probed();
      probe('api-write', 'ok');
      probe('api-write', state, { error: 'the webhook refuses' });
      run.wait(29);
      expect([verdict(), run.judge.unresolved()]).toEqual(['warn', [expect.stringContaining('probe/api-write')]]);
      run.wait(2);
      probe('api-write', 'ok');
      run.wait(60);
      expect(run.check('probe-failed')).toMatchObject({
        verdict: 'fail',
        findings: [
          { subject: 'probe/api-write', details: expect.arrayContaining(['last error: the webhook refuses']) },
        ],
      });
    },
  );

  test.for([
    [3, 'fail'],
    [20, 'pass'],
  ])('one that fails for a second after every %i gives %s', ([between, expected]) => {
    const { run, probe, verdict } = probed();
    for (let round = 0; round < 20; round++) {
      probe('service', 'failed', { node: 'worker-0' });
      run.wait(1);
      probe('service', 'ok', { node: 'worker-0' });
      run.wait(between);
    }
    expect(verdict()).toBe(expected);
  });

  test.for([
    [{ node: 'master-1', peer: 'master-0' }, 'pass'],
    [{ node: 'master-0', peer: 'master-1' }, 'pass'],
    [{ node: 'master-1', peer: 'master-2' }, 'fail'],
  ])('while master-0 is killed, a broken path %j gives %s', ([path, expected]) => {
    const { run, probe, fault, verdict } = probed();
    fault('master-0', 'injected');
    probe('pod-network', 'failed', path);
    run.wait(300);
    expect(verdict()).toBe(expected);
  });

  test('what a fault explained has to come back once it is undone', () => {
    const { run, probe, fault, verdict } = probed();
    fault('master-0', 'injected');
    probe('dns', 'failed', { node: 'master-1' });
    run.wait(300);
    fault('master-0', 'undone');
    run.wait(60);
    expect(verdict()).not.toBe('fail');
    run.wait(32);
    expect(verdict()).toBe('fail');
  });

  test.for([
    ['master-0', 'pass'],
    ['master-1', 'fail'],
  ])('while master-0 is rolled, no DNS on %s gives %s', ([node, expected]) => {
    const { run, probe, verdict } = probed();
    run.step('master-0', 'drain', 'started');
    probe('dns', 'failed', { node });
    run.wait(40);
    expect(verdict()).toBe(expected);
  });

  test("a run does not end before a node's own probes are back from a long fault", () => {
    const { run, probe, fault } = probed();
    fault('master-0', 'injected');
    probe('service', 'failed', { node: 'master-0' });
    run.wait(300);
    fault('master-0', 'undone');
    run.wait(4);
    expect(run.judge.unresolved()).toEqual([expect.stringContaining('probe/service/master-0')]);
  });

  test('an API that is away is left to its own check', () => {
    const { run, probe, verdict } = probed();
    run.apiError = 'refused';
    run.wait(1);
    probe('api-write', 'failed');
    run.wait(60);
    expect(verdict()).toBe('pass');
  });

  test.for([
    ['closed', 'fail'],
    ['opened', 'pass'],
  ])('a node whose probes are silent, with the gap in its log %s, gives %s', ([state, expected]) => {
    const { run, probe, verdict } = probed();
    run.gap('probe-log/worker-0', 'closed');
    run.gap('probe-log/worker-0', state);
    probe('dns', 'unknown', { node: 'worker-0' });
    run.wait(125);
    expect(verdict()).toBe(expected);
  });

  test('a run that had no probes skips both checks', () => {
    expect(['probe-failed', 'data-lost'].map((id) => play().check(id).verdict)).toEqual(['skipped', 'skipped']);
  });
});

describe('disruption', () => {
  test('is the time in which any node in service saw a failure', () => {
    const { run, probe, seconds } = probed();
    const both = (state) => ['master-1', 'master-2'].forEach((node) => probe('dns', state, { node }));
    both('ok');
    for (const length of [7, 3]) {
      both('failed');
      run.wait(length);
      both('ok');
      run.wait(5);
    }
    run.step('master-1', 'reboot', 'started');
    probe('dns', 'failed', { node: 'master-1' });
    run.wait(20);
    expect(seconds('dns')).toEqual({ name: 'dns', seconds: 10, longestSeconds: 7, outages: 2 });
  });

  test.for([
    { boot: 'install', firstAnswer: 4, counted: 0 },
    { boot: 'restore', firstAnswer: 10, counted: 0 },
    { boot: 'install', firstAnswer: 11, counted: 11 },
    { boot: 'install', timeScale: 3, firstAnswer: 25, counted: 0 },
    { boot: 'attach', firstAnswer: 4, counted: 4 },
  ])('is $counted s if the first answer comes $firstAnswer s after the $boot', ({ firstAnswer, counted, ...how }) => {
    const { run, probe, seconds } = probed({ ...how, hold: true });
    probe('dns', 'ok', { node: 'master-0' });
    probe('dns', 'ok', { node: 'master-1' });
    probe('dns', 'failed', { node: 'master-1' });
    run.phase(how.boot, 'passed');
    run.wait(firstAnswer);
    probe('dns', 'ok', { node: 'master-1' });
    run.wait(20);
    expect(seconds('dns')).toMatchObject({ seconds: counted, outages: Math.sign(counted) });
  });

  test('counts just after the install on a node that has had an answer', () => {
    const { run, probe, seconds } = probed();
    probe('dns', 'ok', { node: 'master-0' });
    probe('dns', 'failed', { node: 'master-0' });
    run.wait(3);
    expect(seconds('dns').seconds).toBe(3);
  });

  test('begins when the request was sent that hung, and counts no second twice', () => {
    const { run, probe, seconds } = probed();
    const hang = (node) => (probe('dns', 'failed', { node, tookMs: 2000 }), run.wait(1), probe('dns', 'ok', { node }));
    run.wait(10);
    hang('master-1');
    run.wait(1);
    hang('master-2');
    expect(seconds('dns')).toEqual({ name: 'dns', seconds: 5, longestSeconds: 3, outages: 2 });

    run.emit({ kind: 'api-probe', ok: true, tookMs: 4000 });
    run.emit({ kind: 'api-probe', ok: false, tookMs: 5000 });
    run.wait(3);
    expect(seconds('api')).toEqual({ name: 'api', seconds: 6, longestSeconds: 6, outages: 1 });
  });

  test('is the whole reboot where no other node serves, and leaves out the install', () => {
    const { run, probe, seconds } = probed({ hold: true });
    probe('dns', 'failed', { node: 'master-0' });
    run.wait(9);
    run.phase('install', 'passed');
    run.step('master-0', 'reboot', 'started');
    probe('dns', 'unknown', { node: 'master-0' });
    run.wait(20);
    expect([seconds('dns').seconds, seconds('api').seconds]).toEqual([20, 0]);
  });
});

describe('data-lost', () => {
  const histogram = { buckets: [], count: 0 };
  const scrape = (member, revision) => ({
    kind: 'etcd-metrics',
    member,
    revision,
    hasLeader: true,
    fsync: histogram,
    commit: histogram,
  });

  test('a lost write fails at once, also during a fault', () => {
    const { run, fault } = probed();
    fault('master-0', 'injected');
    run.emit({ kind: 'lost-write', subject: 'configmap/a/b', acknowledged: 9, found: 4 });
    expect(run.check('data-lost').findings).toMatchObject([
      { severity: 'fail', summary: expect.stringContaining('after write 9 it held write 4') },
    ]);
  });

  test.for([
    ['master-0', 1, 99, 'fail'],
    ['master-0', 1, 100, 'pass'],
    ['master-1', 1, 99, 'pass'],
    ['master-1', 40, 99, 'fail'],
    ['master-1', 40, undefined, 'pass'],
  ])('after master-0 was at 100, %s being %i s later at %s gives %s', ([member, later, revision, expected]) => {
    const { run } = probed();
    run.emit(scrape('master-0', 100));
    run.wait(later);
    run.emit(scrape(member, revision));
    expect(run.check('data-lost').verdict).toBe(expected);
  });
});

describe("a probe of the user's", () => {
  function declared({ nodes = ['master-0', 'worker-0'], state = 'ok', allowMs = 10_000 } = {}) {
    const { run, probe, seconds, verdict } = probed({ probes: [{ name: 'ledger', tcp: 'ledger:1', allowMs }] });
    const answer = (said, on = nodes) => on.forEach((node) => probe('ledger', said, { node, error: 'refused' }));
    const outage = (length, on) => (answer('failed', on), run.wait(length), answer('ok', on), run.wait(30));
    answer('unknown');
    answer(state);
    return {
      run,
      answer,
      outage,
      builtin: verdict,
      check: () => run.check('ledger'),
      lost: () => seconds('ledger').seconds,
    };
  }

  test('fails when its outages add up to more than its allowance, and says what run.json does', () => {
    const { outage, check, lost } = declared();
    outage(6);
    outage(4, ['worker-0']);
    expect([check(), lost()]).toEqual([{ id: 'ledger', verdict: 'pass', findings: [] }, 10]);
    outage(3);
    expect([check().findings, lost()]).toMatchObject([
      [{ severity: 'fail', summary: 'was failing or slow for 3s, which makes 13s in this run (allowance 10s)' }],
      13,
    ]);
    expect(check().findings[0].details).toEqual([
      'target: ledger:1',
      'asked from: master-0, worker-0',
      'last error: refused',
    ]);
  });

  test('counts the time for which its requests hung', () => {
    const { run, check, lost } = declared({ allowMs: 4000 });
    const hang = (node) => {
      run.emit({ kind: 'probe', name: 'ledger', node, state: 'failed', tookMs: 2000 });
      run.wait(1);
      run.emit({ kind: 'probe', name: 'ledger', node, state: 'ok' });
      run.wait(1);
    };
    run.wait(10);
    hang('master-0');
    expect([check().verdict, lost()]).toEqual(['pass', 3]);
    hang('worker-0');
    expect([check().findings, lost()]).toMatchObject([[{ summary: expect.stringContaining('makes 5s') }], 5]);
  });

  test("does not quote the API's errors as its evidence", () => {
    const { run, answer, check } = declared();
    answer('failed');
    run.emit({ kind: 'api-probe', ok: false, tookMs: 3, origin: { source: 'GET /api', text: 'socket hang up' } });
    run.wait(20);
    expect(check().findings).toMatchObject([{ severity: 'fail', evidence: [] }]);
  });

  test("is held to its own allowance, and not to the built-in probes' limit", () => {
    const { outage, check, builtin } = declared({ allowMs: 100_000 });
    outage(90);
    expect([check().verdict, builtin()]).toEqual(['pass', 'pass']);
  });

  test('counts what the other nodes see during a reboot, and not what the rebooting one does', () => {
    const { run, outage, lost, check } = declared();
    run.step('worker-0', 'reboot', 'started');
    outage(60, ['worker-0']);
    expect([lost(), check().verdict]).toEqual([0, 'pass']);
    outage(20, ['master-0']);
    expect([lost(), check().verdict]).toEqual([20, 'fail']);
  });

  test('counts the whole reboot of the only node, whose agent is silent', () => {
    const { run, answer, lost, check } = declared({ nodes: ['master-0'] });
    run.step('master-0', 'reboot', 'started');
    answer('unknown');
    run.wait(40);
    expect([lost(), check().verdict]).toEqual([40, 'fail']);
  });

  test('waits for a target that the suite installs', () => {
    const { run, answer, lost, check } = declared({ state: 'failed' });
    run.wait(120);
    expect(run.judge.unresolved()).toEqual([expect.stringMatching(/^ledger probe\/ledger .*first answer/)]);
    answer('ok');
    expect([lost(), check().verdict, run.judge.unresolved()]).toEqual([0, 'pass', []]);
  });

  test.for(['failed', 'unknown'])('fails if it is %s from the start and for good', (state) => {
    const { run, check } = declared({ state });
    run.wait(301);
    expect(check().verdict).toBe('fail');
  });

  test('counts from an upgrade on, though it has never answered', () => {
    const { run, answer, lost, check } = declared({ state: 'failed' });
    run.wait(50);
    run.phase('upgrade', 'started');
    run.wait(20);
    answer('ok');
    expect([lost(), check().verdict]).toEqual([20, 'fail']);
  });

  test('does not count while the workload is being replaced', () => {
    const { run, outage, lost, check } = declared();
    run.phase('workload', 'started');
    outage(60);
    run.phase('workload', 'passed');
    expect([lost(), check().verdict]).toEqual([0, 'pass']);
  });
});
