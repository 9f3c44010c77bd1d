import path from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { describeLab, json, leftovers, out, read, runsIn, start, useEmptyLab, virtsoak, work } from '../lab/lab.js';

const codes = { SIGINT: 130, SIGTERM: 143 };

/** Signals a command as a phase starts, and gives that run's phases. */
async function interrupt(args, phase, signal) {
  const running = start([...args, '--out', phase]);
  await running.said(new RegExp(` ${phase}\\b.* started`));
  running.child.kill(signal);
  await running.said(/collecting and tearing down/);
  // Held still, so that this is what a CI system would find if it killed the job now.
  running.child.kill('SIGSTOP');
  onTestFinished(() => void running.child.kill('SIGCONT'));
  const [early] = runsIn(path.join(out, phase));
  const junit = read(early.dir, 'junit.xml');
  running.child.kill('SIGCONT');
  expect([early.status, early.verdict, junit]).toEqual([
    'interrupted',
    'unknown',
    expect.stringMatching(/<error[^>]*interrupted/),
  ]);

  const { code, all } = await running.ended;
  const [record] = runsIn(path.join(out, phase));
  expect([code, record.status, record.verdict, record.errors], all).toEqual([
    codes[signal],
    'interrupted',
    'unknown',
    [],
  ]);
  expect(read(record.dir, 'report.html')).toMatch(/interrupted/i);
  const phases = record.phases.map(({ type, outcome }) => `${type} ${outcome}`);
  expect(phases.at(-1)).toBe('teardown passed');
  return phases;
}

describeLab('a signal', () => {
  useEmptyLab();
  afterAll(() => virtsoak('down', 'lab-single', '--force'));

  // The two signals differ only in their exit code, so they take turns.
  test.for([
    ['provision', 'SIGINT', 'nothing', 'cut-short'],
    ['install', 'SIGTERM', 'nothing', 'cut-short'],
    ['upgrade', 'SIGINT', 'upgrade', 'cut-short'],
    ['roll', 'SIGTERM', 'roll', 'cut-short'],
    ['soak', 'SIGINT', 'soak', 'cut-short'],
    ['collect', 'SIGTERM', 'nothing', 'passed'],
    ['teardown', 'SIGINT', 'nothing', 'passed'],
  ])('in %s (%s) leaves reports and nothing else', async ([phase, signal, what, outcome]) => {
    expect(await interrupt(['run', ...work(what), '-t', 'lab-single'], phase, signal)).toContain(`${phase} ${outcome}`);
    expect(leftovers()).toEqual([]);
  });

  test('in attach hands the cluster back', async () => {
    expect((await virtsoak('up', '-t', 'lab-single')).code).toBe(0);
    await interrupt(['run', ...work('soak'), '--cluster', 'lab-single'], 'attach', 'SIGTERM');
    expect((await json('ls')).clusters).toMatchObject([{ standing: 'kept', running: 2 }]);
  });

  test('in restore leaves only the checkpoint', async () => {
    expect((await virtsoak('checkpoint', 'lab-single', '--name', 'saved')).code).toBe(0);
    expect(await interrupt(['restore', 'saved'], 'restore', 'SIGINT')).toContain('restore cut-short');
    expect(await json('ls')).toMatchObject({ clusters: [], checkpoints: [{ name: 'saved' }] });
    expect(leftovers()).toEqual([]);
  });
});
