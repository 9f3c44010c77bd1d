import { expect, onTestFinished, test, vi } from 'vitest';
import { createEvaluator } from '../../../harness/checks/evaluator.js';
import { allowForHypervisor } from '../../../harness/checks/hypervisor.js';
import { defaultSettings } from '../../../harness/checks/settings.js';
import { startMonitor } from '../../../harness/monitor/monitor.js';
import { startRecord } from '../../../harness/run/record.js';
import { loadTopology } from '../../../harness/topology/load.js';
import { play, pod } from '../checks/script.js';
import { never, tempFolder } from './helpers.js';

const [fit, full] = [
  { kind: 'load', load: 1, cpus: 2 },
  { kind: 'load', load: 1, cpus: 2, full: true },
];
const origin = { source: 'journal.log', line: 1, text: 'Killed process 1 (etcd)' };
const kill = { kind: 'signal', signal: 'oom-kill', node: 'master-0', object: 'etcd', origin };

/** The verdicts that are no pass, after these observations have come a tenth of a second apart. */
function troubled(run, observations) {
  for (const each of observations) run.emit({ ...each, at: (run.now += 100) });
  const evaluator = allowForHypervisor(createEvaluator(defaultSettings));
  for (const each of run.history) evaluator.observe(each);
  const { verdict, checks } = evaluator.judgement();
  return { verdict, checks: checks.filter(({ findings }) => findings.length > 0) };
}

test("an OOM kill is the cluster's, unless the next sample shows a host that has run out", () => {
  const after = (...samples) => {
    const run = play();
    run.wait(10);
    return troubled(run, [kill, ...samples]);
  };
  expect(after(full)).toMatchObject({
    verdict: 'unknown',
    checks: [
      {
        id: 'oom-killed',
        verdict: 'unknown',
        reason: expect.stringContaining('run out'),
        findings: [{ severity: 'warn' }],
      },
    ],
  });
  expect([after().verdict, after(fit, full).verdict]).toEqual(['fail', 'fail']);
});

test('more failures than a check keeps are excused too', () => {
  const run = play();
  run.wait(10);
  const kills = Array.from({ length: 60 }, (_, index) => ({ ...kill, node: `node-${index}` }));
  expect(troubled(run, [...kills, full])).toMatchObject({ verdict: 'unknown', checks: [{ findingsOmitted: 10 }] });
});

test.for([
  [[full], 'unknown'],
  [[fit, full], 'fail'],
])('older trouble that fails only with its install is weighed at that moment (%#)', ([samples, verdict]) => {
  const run = play({ hold: true });
  run.object(pod('app', { waiting: 'ImagePullBackOff' }));
  run.wait(20);
  const failed = { kind: 'phase', type: 'install', name: 'install', state: 'failed' };
  expect(troubled(run, [failed, ...samples])).toMatchObject({ verdict, checks: [{ id: 'image-pull', verdict }] });
});

test.for([
  [[full], 'error', 'unknown'],
  [[fit, full], 'failed', 'fail'],
])("a run's failed phase and test are weighed in the same way (%#)", async ([samples, outcome, verdict]) => {
  const dir = tempFolder();
  const progress = { say: vi.fn(), observe: vi.fn() };
  const monitor = startMonitor({ runDir: dir, settings: defaultSettings, progress, interrupt: never() });
  monitor.stopChecking();
  onTestFinished(() => monitor.recorder.close());
  const tests = [];
  const provider = { topology: await loadTopology('lab-single'), host: 'lab', name: 'one', capabilities: [] };
  const request = { provider, seed: 1, params: {}, repeat: ['virtsoak'] };
  const record = startRecord(dir, request, { tests: () => tests, errors: () => [] }, monitor, never());

  monitor.recorder.emit({ ...fit, at: monitor.recorder.now() - 1000 });
  const failing = () => Promise.reject(new Error('no space left on device'));
  await monitor.phases.run('upgrade', { isClusterFault: async () => true }, failing).catch(record.end);
  tests.push({ ...monitor.phases.records()[0], name: 'upgrades' });
  for (const each of samples) monitor.recorder.emit({ ...each, at: monitor.recorder.now() + 1000 });

  const ended = { outcome, message: expect.stringMatching(/no space left on device$/) };
  expect(record.finish()).toMatchObject({ verdict, phases: [ended], tests: [ended] });
});
