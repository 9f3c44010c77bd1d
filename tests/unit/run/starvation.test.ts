import { writeFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { analyze } from '../../../harness/analyze/analyze.js';
import { createEvaluator } from '../../../harness/checks/evaluator.js';
import { defaultSettings } from '../../../harness/checks/settings.js';
import { allowForHypervisor } from '../../../harness/checks/hypervisor.js';
import { outcomeOf } from '../../../harness/history/batch-progress.js';
import { runVerdict } from '../../../harness/history/run-verdict.js';
import { createStarvation } from '../../../harness/history/starvation.js';
import { CommandError, ContactError } from '../../../harness/host/host.js';
import { isClusterFault } from '../../../harness/hypervisor/blame.js';
import { createPhases } from '../../../harness/monitor/phases.js';
import { excuseOn, excuseTest, timeoutIn } from '../../../harness/monitor/timeouts.js';
import { createRedactor } from '../../../harness/redaction/redactor.js';
import { handlersFor, HookError } from '../../../harness/suite/handlers.js';
import { ClusterError, NoVerdictError } from '../../../harness/support/errors.js';
import { TimeoutError } from '../../../harness/support/wait.js';
import { play, pod } from '../checks/script.js';
import { runRecord } from '../reports/samples.js';
import { never, tempFolder } from './helpers.js';

const quiet = { overMs: 5000, cluster: 0.3, vcpus: 6, others: 0.1, niced: 0, stolen: 0, idle: 1.6, runnable: 1 };
const starved = { ...quiet, cluster: 0.1, others: 1.9, idle: 0, runnable: 30 };
const selfMade = { ...starved, cluster: 1.9, others: 0.1 };
const figures = 'it took 1.9 of 2 CPUs and the cluster got 0.1, with 30 tasks runnable';

const failed = (stdout, argv = ['kubeadm'], code = 1) =>
  new CommandError('master-0', argv, { code, stdout, stderr: '' });
const preflight = () =>
  failed(
    '\t[ERROR CreateJob]: Job "upgrade-health-check-1" in the namespace "kube-system" did not complete in 15s: no condition of type Complete\nTo see the stack trace',
  );

test.for([
  [new TimeoutError('the node', 600_000), 600_000],
  [preflight(), 15_000],
  [failed('[api-check] The API server is not healthy after 4m0.001s'), 240_001],
  [failed('error: timed out waiting for the condition', ['kubectl', 'wait', '--timeout=90s']), 90_000],
  [failed('Error from server: etcdserver: request timed out'), 30_000],
  [failed('', ['timeout', '5', 'true'], 124), 30_000],
  [new ClusterError('oc get pods: Unable to connect to the server: net/http: TLS handshake timeout'), 30_000],
  [new ContactError('master-0', 'it has been silent for 15s'), 15_000],
  [new HookError('Timeout 5000ms exceeded while waiting on the predicate'), 5000],
  [new HookError('expected the log not to contain "timed out"'), undefined],
  [failed('error: not found', ['kubectl', 'wait', '--timeout=90s', 'timed out']), undefined],
  [failed('W0101 00:00:00.0 1 a.go:1] i/o timeout\nerror: unknown field "timeout"'), undefined],
  [new ClusterError('the cluster refused the release'), undefined],
])('%s is a timeout of %s ms', ([error, ms]) => expect(timeoutIn(error)).toBe(ms));

/** A run that has had these loads, each for so many seconds. */
function after(...spells) {
  const starvation = createStarvation();
  let now = 0;
  for (const [cpu, seconds] of spells) {
    for (let left = seconds; left > 0; left -= 5) starvation.observe({ at: (now += 5000), cpus: 2, cpu });
  }
  const recorder = { emit: vi.fn(), now: () => now };
  const excuse = excuseOn(starvation, recorder.now, never());
  const evidence = { redactor: createRedactor() };
  return {
    starvation,
    recorder,
    excuse,
    phases: createPhases(recorder, excuse),
    evidence,
    signal: never(),
    track: (work) => work,
  };
}
const infra = { plan: {}, host: { run: async () => ({ stdout: '' }) }, layout: { guests: [{ name: 'master-0' }] } };

test.for([
  [
    "a tool's timeout while starved",
    preflight(),
    [
      [quiet, 300],
      [starved, 10],
    ],
    'no-verdict',
  ],
  [
    'our timeout while mostly starved',
    new TimeoutError('x', 600_000),
    [
      [starved, 400],
      [quiet, 200],
    ],
    'no-verdict',
  ],
  [
    'our timeout with only its end starved',
    new TimeoutError('x', 600_000),
    [
      [quiet, 540],
      [starved, 60],
    ],
    'failed',
  ],
  [
    'a timeout long after the starvation',
    preflight(),
    [
      [starved, 300],
      [quiet, 150],
    ],
    'failed',
  ],
  ["a timeout under the cluster's own load", preflight(), [[selfMade, 300]], 'failed'],
  ['a timeout under a load of unknown origin', preflight(), [[undefined, 300]], 'failed'],
  ['another failure while starved', failed('error: unknown flag'), [[starved, 300]], 'failed'],
])('an install that ends in %s', async ([, error, spells, expected]) => {
  const { phases } = after(...spells);
  const blame = { isClusterFault: (each) => isClusterFault(infra, each) };
  await expect(phases.run('install', blame, () => Promise.reject(error))).rejects.toThrow(error.message);
  const verdict = runVerdict({ status: 'finished', checks: [], phases: phases.records(), tests: [], errors: [] });
  expect(outcomeOf({ verdict })).toBe(expected);
  expect(phases.records()[0].message.split('\n')[0].endsWith(figures)).toBe(expected === 'no-verdict');
});

test.for(['kubectl', 'rollNodes'])("a suite's %s that times out while starved excuses its test", async (call) => {
  const monitor = after([starved, 60]);
  const driver = { kubectl: () => Promise.reject(preflight()), rolls: () => Promise.reject(preflight()) };
  const handlers = handlersFor({ cluster: { driver, hypervisor: infra, plan: {} }, monitor }, { signal: never() });
  const message = `other work starved the hypervisor for 15s of 15s: ${figures}\n  ${preflight().message}`;
  await expect(handlers[call]({})).rejects.toStrictEqual(new NoVerdictError(message));
});

test('a timeout waits for the sample that covers it', async () => {
  const { starvation } = after([quiet, 60]);
  const excusing = excuseOn(starvation, () => 75_000, never())(preflight());
  starvation.observe({ at: 76_000, cpus: 2, cpu: { ...starved, overMs: 16_000 } });
  expect((await excusing).message).toContain(figures);
});

test.for([
  ['Timeout 20000ms exceeded while waiting on the predicate', starved, 'error'],
  ['Timeout 20000ms exceeded while waiting on the predicate', selfMade, 'failed'],
  ['expected 1 to be 2', starved, 'failed'],
])('a test that fails with "%s" is weighed', ([message, cpu, expected]) => {
  const record = { outcome: 'failed', startedAt: new Date(0).toISOString(), durationMs: 60_000, message };
  expect(excuseTest(after([cpu, 60]).starvation, record).outcome).toBe(expected);
});

describe('checks', () => {
  /** Each part is a load, how long it lasts, and the API's error meanwhile. */
  function judged(parts, begin = () => {}) {
    const run = play();
    begin(run);
    for (const [cpu, seconds, apiError] of parts) {
      run.apiError = apiError;
      run.wait(seconds, () =>
        Object.assign(
          run.history.findLast(({ kind }) => kind === 'load'),
          { cpu },
        ),
      );
    }
    const evaluator = allowForHypervisor(createEvaluator(defaultSettings));
    for (const observation of run.history) evaluator.observe(observation);
    return evaluator.judgement();
  }

  test('an outage while starved is unknown, with the figures', () => {
    const { verdict, checks } = judged([
      [starved, 60, 'timeout'],
      [quiet, 600],
    ]);
    expect(verdict).toBe('unknown');
    expect(checks.find(({ id }) => id === 'api-unavailable')).toMatchObject({
      verdict: 'unknown',
      reason: expect.stringContaining(figures),
      findings: [{ severity: 'warn' }],
    });
  });

  test.for([
    ["under the cluster's own load", [[selfMade, 60, 'timeout']]],
    [
      'that outlasts the starvation',
      [
        [starved, 60, 'timeout'],
        [quiet, 70, 'timeout'],
      ],
    ],
    [
      'that had failed before it',
      [
        [quiet, 40, 'timeout'],
        [starved, 600, 'timeout'],
      ],
    ],
    [
      'after one that it explains',
      [
        [starved, 60, 'timeout'],
        [quiet, 60],
        [quiet, 40, 'timeout'],
      ],
    ],
  ])('an outage %s fails', ([, parts]) => expect(judged(parts).verdict).toBe('fail'));

  const build = { ...starved, cluster: 0.92, others: 0.84, niced: 0.72, stolen: 0.21, runnable: 62 };
  test.for([
    ['a build under nice', build, expect.stringMatching(/^other work competed .* it took 1.1 of 2 CPUs/)],
    ['a build that leaves CPU idle', { ...build, cluster: 0.4, idle: 0.5 }, undefined],
    ['its own load', selfMade, undefined],
  ])('an outage beside %s fails, and names other work only if the cluster had to wait for it', ([, cpu, cause]) => {
    const { verdict, findings } = judged([[cpu, 60, 'timeout']]).checks.find(({ id }) => id === 'api-unavailable');
    expect([verdict, findings[0].likelyCause]).toEqual(['fail', cause]);
  });

  test.for([
    [starved, 'timeout', expect.stringMatching(`^api-unavailable is unknown: .*${figures}`), 1],
    [selfMade, 'timeout', true, 0],
    [starved, undefined, false, 0],
  ])(
    'waitForFailure has no answer only for trouble that starvation excused (%#)',
    async ([cpu, error, answer, excuses]) => {
      const monitor = { ...after([cpu, 60]), judgement: () => judged([[cpu, 60, error]]) };
      const handlers = handlersFor({ cluster: { hypervisor: infra, plan: {} }, monitor }, { signal: never() });
      const waiting = handlers.waitForFailure({ check: 'api-unavailable', within: '1ms' });
      expect(await waiting.catch(({ message }) => message)).toEqual(answer);
      expect(
        await waiting.then(
          () => 0,
          (thrown) => Number(thrown instanceof NoVerdictError),
        ),
      ).toBe(excuses);
    },
  );

  test('analyze gives such a run no verdict either', async () => {
    const [run, dir] = [play(), tempFolder()];
    run.apiError = 'timeout';
    run.wait(60);
    const history = run.history.map((each) => (each.kind === 'load' ? { ...each, cpu: starved } : each));
    const lines = [{ format: 'virtsoak-history', version: 1 }, ...history].map((each) => JSON.stringify(each));
    writeFileSync(`${dir}/history.jsonl`, lines.join('\n'));
    writeFileSync(`${dir}/run.json`, JSON.stringify(runRecord()));
    const { exitCode, judgement } = await analyze([dir]);
    expect([exitCode, JSON.stringify(judgement)]).toEqual([3, expect.stringContaining(figures)]);
  });

  test('an image that cannot be pulled fails however starved the host is', () => {
    const stuck = (run) => run.object(pod('web', { waiting: 'ImagePullBackOff', message: 'not found' }));
    expect(judged([[starved, 400]], stuck).verdict).toBe('fail');
  });
});

test.for([
  [110, 20, 15, true],
  [20, 20, 15, true],
  [10, 20, 15, false],
  [5, 10, 5, false],
  [300, 130, 15, false],
  [30, 20, 600, false],
])('after %d s of starvation and %d s of quiet, a wait of %d s has no verdict: %s', async ([long, since, wait, is]) => {
  const { excuse } = after([quiet, 600], [starved, long], [quiet, since]);
  expect((await excuse(new TimeoutError('the job', wait * 1000))).name).toBe(is ? 'StarvedError' : 'TimeoutError');
});
