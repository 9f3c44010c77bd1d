import { mkdtempSync, readdirSync, statSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { seededRandom } from '../../harness/support/random.js';
import { cache, describeLab, json, leftovers, out, read, resultOf, start, useEmptyLab, work } from '../lab/lab.js';

const seed = Number(process.env.SEED ?? 1);

describeLab(`kill -9, with seed ${seed}`, () => {
  useEmptyLab();

  // Each is killed at a random moment within that many seconds, which the phase always outlasts.
  test.for([
    ['provision', 'nothing', 1.5],
    ['install', 'nothing', 10],
    ['roll', 'roll', 10],
    ['collect', 'nothing', 0.3],
    ['teardown', 'nothing', 0.5],
  ])('in %s leaves a run with no verdict, and what gc removes', async ([phase, what, seconds]) => {
    const random = seededRandom(seed, phase);
    const TMPDIR = mkdtempSync(path.join(out, 'tmp-'));
    const running = start(['run', ...work(what), '-t', 'lab-single', '--out', phase], { TMPDIR });
    await running.said(new RegExp(` ${phase}\\b.* started`));
    await setTimeout(random() * seconds * 1000);
    running.child.kill('SIGKILL');
    expect((await running.ended).code, 'it had ended by itself').toBeNull();

    // At once, as the last step of a cancelled job would.
    const { code, all } = await resultOf(start(['gc', '--json'], { TMPDIR }));
    expect([code, leftovers()], all).toEqual([0, []]);
    expect(readdirSync(TMPDIR).filter((name) => /^virtsoak-(?!holder)/.test(name))).toEqual([]);

    const dir = path.join(out, phase, readdirSync(path.join(out, phase))[0]);
    expect(JSON.parse(read(dir, 'run.json')).verdict).toBe('unknown');
    expect(read(dir, 'junit.xml')).toContain('<error');
    const history = path.join(dir, 'history.jsonl');
    truncateSync(history, statSync(history).size - 2 - Math.floor(random() * 20));
    expect(await json('analyze', dir)).toMatchObject({ code: 3, verdict: 'unknown' });
    expect((await json('flakes', dir)).wholeRuns).toMatchObject({ passed: 0, failed: 0, noVerdict: 1 });
  });

  test('in down leaves gc the rest of a cluster that was kept', async () => {
    expect((await json('up', '-t', 'lab-single')).code).toBe(0);
    const running = start(['down', 'lab-single']);
    const state = path.join(cache, 'lab/data/clusters/lab-single/state.json');
    await expect.poll(() => JSON.parse(read(state)).kept, { timeout: 60_000, interval: 10 }).toBe(false);
    running.child.kill('SIGKILL');
    expect((await running.ended).code, 'it had ended by itself').toBeNull();
    expect([(await json('gc')).garbage, leftovers()]).toMatchObject([[{ name: 'lab-single' }], []]);
  });
});
