import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, onTestFailed, test } from 'vitest';
import { cache, describeLab, out, read, useEmptyLab, virtsoak } from '../lab/lab.js';
import { until } from '../until.js';
import { buildJobImage, jobObjects } from './job.js';

async function succeeding(...args) {
  const { code, stdout, all } = await virtsoak(...args);
  expect(code, all).toBe(0);
  return stdout;
}

const kubectl = (...args) => succeeding('shell', 'jobs', '--', 'kubectl', ...args);
const get = async (...args) => JSON.parse(await kubectl('get', ...args, '--output=json'));
const eventually = (what, attempt) =>
  until(what, { timeoutMs: 360_000, everyMs: 2000, signal: new AbortController().signal }, attempt);

async function apply(items) {
  writeFileSync(path.join(out, 'objects.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await kubectl('apply', '--filename=objects.json');
}

const ended = (job) =>
  eventually(`the Job ${job} to end`, async () => {
    const { status } = await get('job', job);
    expect(status.conditions?.map(({ type }) => type).join(' ')).toMatch(/\b(Complete|Failed)\b/);
    return status;
  });

describeLab('the shipped Indexed Job, on a kept lab-single', () => {
  useEmptyLab();
  beforeAll(async () => {
    const image = await buildJobImage(path.join(out, 'image'));
    await succeeding('up', '-t', 'lab-single', '--name', 'jobs', '--set', `workload.images=[${JSON.stringify(image)}]`);
  });

  test('loses a pod in the middle of a try, and its report still has each seed once', async () => {
    onTestFailed(async () => {
      const look = 'kubectl describe pods; kubectl logs -l job-name --all-containers --prefix --tail=200';
      console.log((await virtsoak('shell', 'jobs', '--', 'sh', '-c', look)).all);
    });
    const server = `https://${(await get('service', 'kubernetes')).spec.clusterIP}`;
    const keys = path.join(cache, 'lab/data/clusters/jobs');
    const ssh = {
      config: 'IdentityFile ~/.ssh/node-key\n',
      'node-key': read(keys, 'client'),
      known_hosts: `* ${read(keys, 'seed/host.pub')}`,
    };
    const objects = jobObjects(server, ssh, ['smoke', '--duration=30s', '--times=4', '--seed=1']);
    await apply(objects.batch);

    // The first shard has the seeds 1 and 3.
    const first = '--selector=batch.kubernetes.io/job-completion-index=0';
    await eventually('the soak of seed 3', async () =>
      expect(await kubectl('logs', first, '--container=shard', '--tail=-1')).toMatch(/== seed 1: [^]*soak/),
    );
    const [{ containerID }] = (await get('pods', first)).items[0].status.containerStatuses;
    const kill = ['ctr', '--namespace=k8s.io', 'tasks', 'kill', '--signal=SIGKILL', containerID.split('//')[1]];
    await succeeding('ssh', 'jobs', 'master-0', '--', ...kill);
    expect(await ended('virtsoak')).toMatchObject({ completedIndexes: '0,1', succeeded: 2, failed: 1 });

    await apply(objects.report);
    expect(await ended('virtsoak-report')).toMatchObject({ succeeded: 1 });
    const report = JSON.parse(await kubectl('logs', 'job/virtsoak-report'));
    expect(report).toMatchObject({
      runs: 4,
      wholeRuns: { passed: 4, failed: 0, noVerdict: 0 },
      missingSeeds: [],
      unreadable: [],
      passedOver: [{ reason: expect.stringMatching(/^seed 3 counts once, as \/results\/virtsoak\/shard-1\//) }],
    });
    // Without the Secret's key, this check would be skipped.
    expect(report.tests).toContainEqual(expect.objectContaining({ name: 'etcd-quorum', passed: 4 }));
  });
});
