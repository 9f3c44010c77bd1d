import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { describeRun } from '../../../harness/run/summary.js';
import { createTestResults } from '../../../harness/suite/test-results.js';
import { disruption, failedJob, failedRun, fatalLine, phase, runRecord } from '../reports/samples.js';

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

function begun() {
  const results = createTestResults();
  const told = [];
  results.logTo({ tell: ({ step, state }) => told.push(`${step?.title ?? 'test'} ${state}`), keep: (text) => text });
  results.reporter.listed(['a', 'b']);
  results.reporter.began('a');
  vi.advanceTimersByTime(60_000);
  return { ...results, told };
}

test('a test that is stopped keeps its time, its open step and its output', () => {
  const { reporter, startClock, printed, freeze, records, told } = begun();
  startClock();
  reporter.stepBegan({ id: 1, titles: ['soak'] });
  printed('soaking');
  vi.advanceTimersByTime(5000);
  freeze();
  vi.advanceTimersByTime(5000);
  reporter.ended({ name: 'a', status: 'failed', message: 'it was stopped' });
  const cutShort = { outcome: 'cut-short', startedAt: new Date(60_000).toISOString(), durationMs: 5000 };
  expect(records()).toMatchObject([{ ...cutShort, steps: [cutShort], output: 'soaking' }, { durationMs: 0 }]);
  expect(told).toEqual(['test started', 'soak started', 'soak cut-short', 'test cut-short']);
});

test("a program's cases are dated by its end, when they are known to have failed", () => {
  const { addCases, records } = begun();
  addCases([{ name: 'cart > adds', outcome: 'failed' }]);
  expect(records().at(-1)).toMatchObject({ name: 'cart > adds', startedAt: new Date(60_000).toISOString() });
});

test('a test that never got its cluster took no time', () => {
  const { freeze, records, told } = begun();
  freeze();
  expect([records()[0].durationMs, told]).toEqual([0, []]);
});

test('a test of many steps and much output keeps the failed step and the end', () => {
  const { reporter, startClock, printed, records } = begun();
  startClock();
  for (let id = 0; id < 1000; id += 1) {
    reporter.stepBegan({ id, titles: [`step ${id}`] });
    printed(`this is line ${id}`);
    reporter.stepEnded({ id, status: id === 3 ? 'failed' : 'passed' });
  }
  const [{ steps, output }] = records();
  expect([steps.length, steps[0].name, steps.at(-1).name]).toEqual([200, 'step 3', 'step 999']);
  expect([output.length < 4000, output.endsWith('line 999')]).toEqual([true, true]);
});

test('the terminal ends with the disruption, the evidence and why a test failed', () => {
  const text = describeRun({ record: failedJob({ disruption }), dir: '/results' });
  expect(text).toMatch(
    /CHECK[^]*evidence\/ +failed-containers\.log[^]*ledger +42s in 2 outages[^]*migrate-x7k2p[^]*\nFAIL /,
  );
  expect(text.split(fatalLine)).toHaveLength(2);
});

test("a check's story comes below the table of checks, which would push it off the screen", () => {
  expect(describeRun({ record: failedRun() })).toMatch(/CHECK[^]*What went wrong first\n.*drain-stuck/);
});

test('the terminal does not say that the teardown of a kept cluster passed', () => {
  const record = runRecord({ phases: [phase({ name: 'teardown', type: 'teardown' })] });
  expect(describeRun({ record, kept: true })).toMatch(/^\nkept +the cluster, at teardown\n/);
  expect(describeRun({ record, kept: false })).toMatch(/passed +phase teardown/);
});
