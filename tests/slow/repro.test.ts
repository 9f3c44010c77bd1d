import { rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import {
  cache,
  describeLab,
  history,
  json,
  leftovers,
  limits,
  runsIn,
  start,
  suite,
  useEmptyLab,
  virtsoak,
} from '../lab/lab.js';

const repro = ['repro', suite('odd-seeds'), '-t', 'lab-single'];

describeLab('the repro loop on clusters of one node', () => {
  useEmptyLab();
  let failed;

  test('--vary tries each value, and --parallel runs them side by side', async () => {
    const batch = await json(
      ...repro,
      '--param',
      'chance=0',
      '--times',
      '2',
      '--vary',
      'nodes.master.vcpus=2,3',
      '--parallel',
      '2',
    );
    expect(batch.code, batch.all).toBe(0);
    const tries = runsIn(batch.dir);
    expect(tries.map(({ dir }) => history(dir).find(({ kind }) => kind === 'guest').vcpus).sort()).toEqual([
      2, 2, 3, 3,
    ]);
    const overlaps = (a, b) => a !== b && a.startedAt < b.endedAt && b.startedAt < a.endedAt;
    expect(tries.some((a) => tries.some((b) => overlaps(a, b)))).toBe(true);
    expect(leftovers()).toEqual([]);
  });

  test('a checkpoint that cannot be restored is replaced, for this batch and the next', async () => {
    const once = () => json(...repro, '--param', 'chance=0', '--times', '1');
    await virtsoak('gc', '--checkpoints');
    await once();
    const [{ name }] = (await json('ls')).checkpoints;
    rmSync(path.join(cache, 'lab/data/checkpoints', name, '10-0.img'));
    for (const noVerdict of [1, 0]) {
      const batch = await once();
      expect([batch.code, batch.variants], batch.all).toMatchObject([0, [{ passed: 1, noVerdict }]]);
    }
    expect((await json('ls')).checkpoints.map((each) => each.name === name)).toEqual([false]);
  });

  test('--match counts a try as clean though another check failed in it', async () => {
    const chase = ['--times', '1', '--match', 'drain-stuck', ...limits({ 'etcd-connection-storm.after': '10s' })];
    const batch = await json('repro', 'bugs/etcd-storm', '-t', 'lab-single', ...chase);
    const causes = [{ cause: expect.stringMatching(/^(etcd-connection-storm|restart-churn)/) }];
    expect([batch.code, batch.variants], batch.all).toMatchObject([1, [{ failed: 0, passed: 1, other: 0, causes }]]);
  });

  test('--until-failure keeps the broken cluster, for which another run queues', async () => {
    const batch = await json(...repro, '--param', 'chance=1', '--until-failure');
    [failed] = runsIn(batch.dir);
    expect([batch.code, runsIn(batch.dir).length], batch.all).toEqual([1, 1]);
    const { clusters } = await json('ls');
    expect(clusters).toMatchObject([{ name: failed.cluster, standing: 'kept', expiresAt: expect.any(String) }]);

    const greedy = ['run', 'smoke', '-t', 'lab-single', '--set', 'nodes.master.memory=900GiB'];
    expect(await virtsoak(...greedy)).toMatchObject({
      code: 3,
      all: expect.stringContaining(`beside ${failed.cluster}`),
    });
    const queued = start([...greedy, '--wait-for-capacity']);
    await queued.said(/waiting for capacity/);
    await virtsoak('down', failed.cluster);
    await queued.said(/provision passed/);
    queued.child.kill('SIGTERM');
    expect([(await queued.ended).code, leftovers()]).toEqual([143, []]);
  });

  test('rerun repeats a try from its directory alone', async () => {
    const again = await json('rerun', failed.dir);
    const { seed, params, releases, tests } = failed;
    expect(again, again.all).toMatchObject({ code: 1, seed, params, releases, tests: [{ message: tests[0].message }] });
  });
});
