import { describe, expect, test } from 'vitest';
import { ownCheck } from '../../../harness/checks/own/check.js';
import { within } from '../../../harness/checks/own/deadline.js';
import { allowForHypervisor } from '../../../harness/checks/hypervisor.js';
import { node, play, pod, reboot } from './script.js';

const restarted = {
  id: 'mine',
  subject: 'pod',
  select: ({ name }) => name === 'ledger',
  condition: ({ containers: [{ restarts }] }) => restarts > 0 && `${restarts} restarts`,
  after: '30s',
};
const playing = (definition, options = {}) =>
  play({ ...options, ownChecks: [ownCheck({ ...restarted, ...definition }, 'mine.ts')] });
const [well, ill] = [pod('ledger'), pod('ledger', { restarts: 1 })];
const verdictOf = (run) => run.check('mine').verdict;

describe('a condition', () => {
  test('is waited for, warns at half of its time, and fails for good after it', () => {
    const run = playing({});
    run.object(ill);
    run.object(pod('other', { restarts: 1 }));
    run.wait(5);
    expect([verdictOf(run), run.judge.unresolved()]).toEqual([
      'pass',
      [expect.stringContaining('mine pod/shop/ledger')],
    ]);
    run.wait(15);
    expect(verdictOf(run)).toBe('warn');
    run.wait(11);
    run.object(well);
    expect(run.check('mine')).toMatchObject({
      verdict: 'fail',
      findings: [{ subject: 'pod/shop/ledger', summary: 'was firing for 31s (limit 30s): 1 restarts' }],
    });
  });

  test.each([
    ['recovers', (run) => run.object(well)],
    ['is deleted', (run) => run.object(ill, true)],
  ])('ends when its object %s', (_, end) => {
    const run = playing({});
    run.object(ill);
    run.wait(10);
    end(run);
    run.wait(60);
    expect(verdictOf(run)).toBe('pass');
  });

  test('that selects nothing is skipped, and not passed', () => {
    const run = playing({});
    run.object(pod('other'));
    expect(run.check('mine')).toMatchObject({ verdict: 'skipped', reason: 'no pod that it selects was seen' });
  });

  test('cannot change what is recorded', () => {
    const run = playing({ condition: (shown) => void (shown.labels.app = shown.containers[0].name = 'changed') });
    run.object(well);
    expect(JSON.stringify(run.history)).not.toContain('changed');
  });
});

describe('its time', () => {
  test('does not count during the install', () => {
    const run = playing({ after: '0s' }, { hold: true });
    run.object(ill);
    run.wait(60);
    run.object(well);
    run.phase('install', 'passed');
    expect(verdictOf(run)).toBe('pass');
  });

  const fault = (run, during) => {
    run.emit({ kind: 'fault', id: 1, type: 'kill-node', node: 'worker-0', state: 'injected', description: '' });
    during();
  };
  test.each([
    ['a reboot', (run, during) => reboot(run, 'worker-0', during)],
    ['a fault', fault],
  ])('counts toward planned during %s', (_, disturb) => {
    const verdicts = [undefined, '1m'].map((planned) => {
      const run = playing({ planned, after: '0s' });
      disturb(run, () => (run.object(ill), run.wait(90), run.object(well)));
      return verdictOf(run);
    });
    expect(verdicts).toEqual(['pass', 'fail']);
  });

  test('is not excused for one node by work on another', () => {
    const run = playing({
      subject: 'node',
      select: undefined,
      condition: (it) => it.conditions.Ready.status !== 'True',
    });
    reboot(run, 'worker-0', () => {
      for (const name of ['worker-0', 'master-1']) run.object(node(name, { Ready: 'False' }));
      run.wait(40);
    });
    expect(run.check('mine').findings).toMatchObject([{ severity: 'fail', subject: 'node/master-1' }]);
  });

  test('does not count in a gap, which leaves no verdict', () => {
    const run = playing({});
    run.object(ill);
    run.gap('objects/pods', 'opened');
    run.wait(200);
    expect(run.check('mine')).toMatchObject({ verdict: 'unknown', reason: expect.stringContaining('was not seen') });
  });

  test.each([
    ['30s', 'unknown'],
    ['0s', 'fail'],
  ])('of %s on a starved hypervisor gives %s', (after, verdict) => {
    const run = playing({ after });
    run.object(ill);
    run.wait(40);
    const { checks } = allowForHypervisor(run.judge, { during: () => 'starved' }).judgement();
    expect(checks.find(({ id }) => id === 'mine').verdict).toBe(verdict);
  });
});

test('a known issue and a toleration each make a failure a warning', () => {
  const knownIssues = [{ check: 'mine', subject: 'pod/shop/*', link: 'https://bugs.test/1', expires: '2031-01-01' }];
  const [known, tolerant] = [playing({}, { knownIssues }), playing({})];
  tolerant.emit({ kind: 'tolerate', check: 'mine', state: 'started' });
  const excuses = [known, tolerant].map((run) => (run.object(ill), run.wait(40), run.check('mine')));
  expect(excuses).toMatchObject(
    ['known-issue', 'suite'].map((by) => ({ verdict: 'warn', findings: [{ excused: { by } }] })),
  );
});

describe('subjects', () => {
  const any = { select: undefined, after: '0s' };
  const controller = { kind: 'controller', type: 'statefulset', namespace: 'a', name: 'b', desired: 3, available: 1 };
  const event = { kind: 'event', subject: 'pod/a/b', reason: 'Unhealthy', message: '', count: 1 };
  const degraded = [{ type: 'Degraded', status: 'True' }];

  test.each([
    ['controller', controller, (it) => it.available < it.desired, 'statefulset/a/b'],
    [
      'budget',
      { kind: 'budget', namespace: 'a', name: 'b', disruptionsAllowed: 0 },
      (it) => !it.disruptionsAllowed,
      'budget/a/b',
    ],
    [
      'operator',
      { kind: 'operator', name: 'dns', conditions: degraded },
      (it) => !!it.conditions.Degraded,
      'operator/dns',
    ],
    ['event', event, (it) => it.object === 'pod/a/b', 'pod/a/b'],
    [
      'disk',
      { kind: 'disk', node: 'n', mount: '/var', sizeBytes: 9, availableBytes: 1 },
      (it) => it.availableBytes < 2,
      'disk/n/var',
    ],
    ['measurement', { kind: 'measure', name: 'lag', value: 9 }, (it) => it.value > 5, 'measurement/lag'],
  ])('a %s can fail', (subject, observation, condition, name) => {
    const run = playing({ ...any, subject, condition }, { distro: 'openshift' });
    run.emit(observation);
    expect(run.check('mine')).toMatchObject({ verdict: 'fail', findings: [{ subject: name }] });
  });

  test('a measurement holds from one bad sample to the next, and not beyond', () => {
    const run = playing({ ...any, subject: 'measurement', condition: ({ value }) => value > 5, after: '30s' });
    const verdicts = [9, 1, 9, 9].map((value) => {
      run.emit({ kind: 'measure', name: 'lag', value });
      run.wait(40);
      return verdictOf(run);
    });
    expect(verdicts).toEqual(['pass', 'pass', 'pass', 'fail']);
  });

  test('events hold while they repeat, whatever others come between', () => {
    const run = playing({ ...any, subject: 'event', condition: ({ reason }) => reason === 'Unhealthy', after: '30s' });
    expect(verdictOf(run)).toBe('pass');
    run.wait(40, () => run.emit(event, { ...event, reason: 'Pulled' }));
    expect(verdictOf(run)).toBe('fail');
  });

  test('the events that a kept cluster came with are passed over', () => {
    const run = playing({ ...any, subject: 'event', condition: () => true }, { boot: 'attach' });
    run.emit(event);
    expect(verdictOf(run)).toBe('pass');
  });
});

describe('a check with no answer', () => {
  test.each([
    [{ condition: (it) => it.spec.name }, "Cannot read properties of undefined (reading 'name')"],
    [{ condition: () => Promise.reject(new Error('late')) }, 'condition returned a promise; it must not be async'],
    [{ condition: () => 0 }, 'condition returned 0, which is not true, false or a text'],
    [{ select: () => [] }, 'select returned [], which is not true, false or a text'],
  ])('is unknown, and leaves the others alone: %#', (definition, cause) => {
    const run = playing(definition);
    run.object(well);
    expect(run.check('mine').reason).toBe(`the check crashed: mine.ts, on pod/shop/ledger: ${cause}`);
    expect(run.troubled()).toEqual({ mine: 'unknown' });
  });

  test('is stopped if it loops', () => {
    expect(() =>
      within(20, () => {
        for (;;);
      }),
    ).toThrow('it did not return within 20ms');
  });
});
