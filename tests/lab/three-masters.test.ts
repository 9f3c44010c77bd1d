import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../harness/support/package.js';
import { workloadExerciser } from '../../harness/workloads/exercise.js';
import { saveExamples } from '../manual.js';
import {
  describeLab,
  failedChecks,
  filesHolding,
  history,
  json,
  junitFailure,
  leftovers,
  limits,
  out,
  read,
  slow,
  start,
  suite,
  useEmptyLab,
  verdicts,
  virtsoak,
} from './lab.js';

const masters = ['master-0', 'master-1', 'master-2'];
const run = (name, ...args) => json('run', name, '--cluster', 'ha', ...args);
const fault = (name, values) => run(suite('fault'), '--param', `fault=${name}`, ...limits(values));

// One cluster serves them all, in this order. Each run undoes its faults and waits until the cluster is whole.
describeLab('a kept cluster of three masters', () => {
  useEmptyLab();
  let smoke;

  beforeAll(async () => {
    const up = await virtsoak('up', '-t', 'lab-ha', '--name', 'ha');
    expect(up.code, up.all).toBe(0);
  });

  test('outlives the command that built it', async () => {
    expect((await json('ls')).clusters).toMatchObject([
      { name: 'ha', standing: 'kept', release: '1.33.4', running: 4 },
    ]);
    expect((await virtsoak('ssh', 'ha', 'master-2', '--', 'hostname')).stdout.trim()).toBe('master-2');
    expect((await virtsoak('ssh', 'ha', '--', 'sh', '-c', 'hostname; exit 7')).code).toBe(7);
    const shell = await virtsoak('shell', 'ha', '--', 'kubectl', 'get', 'nodes', '--output=name');
    expect(shell.stdout, shell.all).toBe(masters.map((name) => `node/${name}\n`).join(''));
    expect((await virtsoak('up', '-t', 'lab-ha', '--name', 'ha')).code).toBe(2);
    expect((await json('gc')).garbage).toEqual([]);
  });

  test('has kube-proxy enabled in what kubeadm reads at an upgrade', async () => {
    const { stdout } = await virtsoak(
      'ssh',
      'ha',
      '--',
      'kubectl',
      'get',
      '-n=kube-system',
      'cm/kubeadm-config',
      '-o=jsonpath={.data.*}',
    );
    expect(stdout).toMatch(/^proxy: \{\}$/m);
  });

  test("gives a container that misses a shutdown's SIGTERM 30 s, and not systemd's 90", async () => {
    const shown = await virtsoak(
      'ssh',
      'ha',
      '--',
      'systemctl',
      'show',
      '--value',
      '--property=DefaultTimeoutStopUSec',
    );
    expect(shown.stdout).toBe('30s\n');
  });

  test('passes the smoke suite, with the declared hardware seen from inside', async () => {
    smoke = await run('smoke');
    expect(smoke.code, smoke.all).toBe(0);
    expect(smoke.tests.map(({ outcome }) => outcome)).toEqual(['passed', 'passed', 'passed']);
    const seen = history(smoke.dir);
    for (const node of masters) {
      const hardware = { vcpus: 2, memoryBytes: 3 * 2 ** 30, mounts: [{ mount: '/', sizeBytes: 6 * 2 ** 30 }] };
      expect(seen.find((each) => each.kind === 'guest' && each.node === node)).toMatchObject(hardware);
      expect(seen.findLast((each) => each.kind === 'etcd-metrics' && each.member === node).fsync.count).toBeGreaterThan(
        0,
      );
    }
    expect(read(smoke.dir, 'evidence/libvirt.txt').match(/^CPU time:/gm)).toHaveLength(4);
    expect(readdirSync(smoke.dir).sort()).toEqual([
      'evidence',
      'history.jsonl',
      'junit.xml',
      'report.html',
      'run.json',
      'topology.yaml',
    ]);
  });

  const schema = packagePath('../shared/data/corpus/junit/xsd/junit-10.xsd');
  test.skipIf(!existsSync(schema))('writes JUnit that is valid', () => {
    expect(() =>
      execFileSync('xmllint', ['--noout', '--schema', schema, path.join(smoke.dir, 'junit.xml')], { stdio: 'pipe' }),
    ).not.toThrow();
  });

  test('leaves no key in a run directory', async () => {
    const kubeconfig = (await virtsoak('ssh', 'ha', '--', 'cat', '/root/.kube/config')).stdout;
    const key = /client-key-data: (\S+)/.exec(kubeconfig)[1];
    expect(filesHolding(smoke.dir, [key, 'PRIVATE KEY'])).toEqual([]);
  });

  test("has its events deleted by a soak's hourly sweep", async () => {
    const kubectl = async (args) => {
      const { code, stdout, all } = await virtsoak('ssh', 'ha', '--', 'kubectl', ...args);
      expect(code, all).toBe(0);
      return stdout;
    };
    const ofNodes = () => kubectl(['get', 'events', '--field-selector=reason=RegisteredNode', '--output=name']);
    expect(await ofNodes()).not.toBe('');
    let hours = 0;
    await workloadExerciser(kubectl, () => hours++ * 3_600_000)();
    expect(await ofNodes()).toBe('');
  });

  test('fails image-pull when the image is gone, and analyze agrees', async () => {
    const result = await fault('image', { 'image-pull.after': '5s' });
    expect([result.code, failedChecks(result)], result.all).toEqual([1, ['image-pull']]);
    expect(junitFailure(result.dir, 'image-pull')).toContain('registry.lab-ha.testing:5000/workload:1');
    const again = await json('analyze', result.dir);
    expect([again.code, verdicts(again)]).toEqual([1, verdicts(result)]);
  });

  test('fails drain-stuck when a budget allows no eviction', async () => {
    const result = await fault('budget', { 'drain-stuck.after': '8s' });
    expect([result.code, failedChecks(result)], result.all).toEqual([1, ['drain-stuck']]);
    expect(junitFailure(result.dir, 'drain-stuck')).toMatch(
      /master-0[^]*pod virtsoak\/hold-master-0[^]*budget \S*hold-master-0/,
    );
  });

  test('fails etcd-quorum when two members are stopped', slow, async () => {
    const result = await fault('etcd', { 'etcd-quorum.after': '5s' });
    expect([result.code, failedChecks(result)], result.all).toEqual([1, ['etcd-quorum']]);
    expect(junitFailure(result.dir, 'etcd-quorum')).toMatch(/master-1[^]*master-2|master-2[^]*master-1/);
  });

  test('fails api-unavailable when the API is stopped, and still has the logs', async () => {
    const result = await fault('api', { 'api-unavailable.after': '5s' });
    expect([result.code, failedChecks(result)], result.all).toEqual([1, ['api-unavailable']]);
    expect(junitFailure(result.dir, 'api-unavailable')).toMatch(/endpoint/);
    expect(existsSync(path.join(result.dir, 'evidence/cluster/objects.json.missing'))).toBe(true);
    for (const node of masters) {
      expect(read(result.dir, 'evidence', node, 'journal.log')).toMatch(/kubelet: .*connection refused/);
      expect(read(result.dir, 'evidence', node, 'etcd.log')).toMatch(/etcd: \{"level"/);
    }
  });

  test('fails probe-failed, after the tests have ended, when the pods of one node cannot reach those of another', async () => {
    const result = await run(suite('pod-network'), ...limits({ 'probe-failed.after': '10s' }));
    await virtsoak('ssh', 'ha', 'master-2', '--', 'nft', 'delete', 'table', 'ip', 'broken');
    expect([result.code, failedChecks(result), result.tests[0].outcome], result.all).toEqual([
      1,
      ['probe-failed'],
      'passed',
    ]);
    const { findings } = result.checks.find(({ id }) => id === 'probe-failed');
    expect(findings.map(({ subject }) => subject).filter((subject) => subject.includes('pod-network'))).toEqual([
      'probe/pod-network/master-1/master-2',
    ]);
    expect(result.disruption.find(({ name }) => name === 'pod-network').seconds).toBeGreaterThan(10);
  });

  test('takes each fault of a node, and loses or doubles no journal line over a power cut', async () => {
    const result = await run(suite('node-faults'));
    expect(result.code, result.all).toBe(0);
    expect(read(result.dir, 'evidence/master-0/journal.log').match(/marker: .*/g)).toEqual([
      'marker: before the cut',
      'marker: after the cut',
    ]);
    const gaps = history(result.dir).filter(
      ({ kind, source, subject }) => kind === 'gap' && source === 'journal' && subject === 'master-0',
    );
    expect(gaps.map(({ state }) => state)).toEqual(['opened', 'closed', 'opened', 'closed']);
  });

  test("passes the manual's example of the loss of a master", async () => {
    const result = await run(saveExamples('docs/suites.md', out)['master-loss.spec.ts']);
    expect([result.code, result.tests.map(({ outcome }) => outcome)], result.all).toEqual([0, ['passed']]);
    const faults = history(result.dir).filter(({ kind }) => kind === 'fault');
    expect(faults.map(({ node, state }) => [masters.includes(node), state])).toEqual([
      [true, 'injected'],
      [true, 'undone'],
    ]);
  });

  test.for([
    ['throws', 1, /planted error/],
    ['exits', 1, /exited unexpectedly/],
    ['skips', 3, /NO VERDICT/],
  ])('is not green after a suite that %s', async ([how, code, said]) => {
    const result = await virtsoak('run', suite('ending'), '--cluster', 'ha', '--param', `how=${how}`);
    expect(result.code, result.all).toBe(code);
    expect(result.stdout).toMatch(said);
  });

  test('refuses a suite that does not load, with no run directory and no lease left', async () => {
    const result = await virtsoak('run', 'upgrade', '--cluster', 'ha', '--param', 'force=maybe', '--out', 'refused');
    expect([result.code, result.stderr]).toEqual([2, expect.stringContaining('takes true or false')]);
    expect([readdirSync(path.join(out, 'refused')), (await json('ls')).clusters[0].standing]).toEqual([[], 'kept']);
  });

  test('ends a suite that hangs on SIGTERM, and is not removed from under a run', async () => {
    const running = start(['run', suite('ending'), '--cluster', 'ha', '--param', 'how=hangs', '--json']);
    await running.said(/hanging/);
    expect(await virtsoak('down', 'ha')).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('another command is using ha'),
    });
    running.child.kill('SIGTERM');
    const { code, stdout } = await running.ended;
    expect([code, JSON.parse(stdout)]).toMatchObject([143, { status: 'interrupted', verdict: 'unknown', kept: true }]);
  });

  test('tells the story of drain-wedge in order', slow, async () => {
    const result = await run('bugs/drain-wedge', ...limits({ 'drain-stuck.after': '20s' }));
    const story = ['static-pod-invalid', 'drain-stuck', 'etcd-quorum'];
    expect([result.code, failedChecks(result).filter((id) => story.includes(id))], result.all).toEqual([1, story]);
    expect(junitFailure(result.dir, 'drain-stuck')).toMatch(/master-1[^]*budget \S*etcd-guard/);
  });

  test('leaves nothing after down', async () => {
    expect(leftovers()).not.toEqual([]);
    expect((await virtsoak('down', 'ha')).code).toBe(0);
    expect(leftovers()).toEqual([]);
  });
});
