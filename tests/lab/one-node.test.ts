import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect as expectPage } from '@playwright/test';
import { expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../../harness/support/chromium.js';
import { packagePath } from '../../harness/support/package.js';
import { seededRandom } from '../../harness/support/random.js';
import { saveBusybox } from '../images.js';
import { saveExamples } from '../manual.js';
import {
  cache,
  describeLab,
  failedChecks,
  history,
  json,
  junitFailure,
  leftovers,
  read,
  slow,
  start,
  suite,
  useEmptyLab,
  out,
  verdicts,
  virtsoak,
  work,
} from './lab.js';

const etcdOnItsOwnDisk = ['--set', 'nodes.master.disks=[{size: 4GiB}, {size: 1GiB, mount: /var/lib/etcd}]'];
const oddSeeds = [suite('odd-seeds'), '-t', 'lab-single', '--param', 'chance=0.5'];
const fails = (seed) => seededRandom(seed, 'starts from a clean install, and fails on some seeds')() < 0.5;

async function expectFatalLines({ code, stdout, all }) {
  expect(code, all).toBe(1);
  const dir = /^results: +(.*)$/m.exec(stdout)[1];
  for (const name of ['never', 'on-failure']) {
    const story = new RegExp(`/${name}-\\w+ .*exited with code 7[^]*FATAL: ${name} has no database`);
    expect(stdout, all).toMatch(story);
    expect(junitFailure(dir, name, 'tests')).toMatch(story);
  }
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 390, height: 844 } });
    await page.goto(pathToFileURL(path.join(dir, 'report.html')).href);
    const line = page.locator('header .telling').getByText('FATAL: never has no database').first();
    await expectPage(line).toBeInViewport({ ratio: 1, timeout: 30_000 });
  } finally {
    await browser.close();
  }
}

describeLab('clusters of one node', () => {
  useEmptyLab();

  test('doctor finds the lab fit, and says what a topology too big for it lacks', async () => {
    const { code, findings, all } = await json('doctor', '-t', 'lab-single');
    expect(code, all).toBe(0);
    expect(findings.find(({ topic }) => topic === 'libvirt').seen).toBe('lxc:///system answers');
    const tooBig = await json('doctor', '-t', 'lab-single', '--set', 'nodes.master.memory=900GiB');
    expect(tooBig.findings.find(({ topic }) => topic === 'memory')).toMatchObject({
      result: 'warn',
      fix: expect.any(String),
    });
    expect(leftovers()).toEqual([]);
  });

  test('a suite that does not load is refused before anything exists', async () => {
    writeFileSync(path.join(out, 'broken.ts'), "import { test } from 'virtsoak';\nthrow new Error('planted');\n");
    const result = await virtsoak('run', './broken.ts', '-t', 'lab-single', '--out', 'none');
    expect([result.code, result.stderr]).toEqual([2, expect.stringContaining('planted')]);
    expect(readdirSync(out)).not.toContain('none');
  });

  test('SIGINT in the install ends with reports, evidence and nothing left', async () => {
    const running = start(['run', 'smoke', '-t', 'lab-single', '--json']);
    await running.said(/install .* started/);
    running.child.kill('SIGINT');
    const { code, stdout, all } = await running.ended;
    const record = JSON.parse(stdout);
    expect([code, record.status, record.verdict], all).toEqual([130, 'interrupted', 'unknown']);
    expect(record.phases.map(({ name, outcome }) => `${name} ${outcome}`)).toEqual([
      'provision passed',
      'install cut-short',
      'collect passed',
      'teardown passed',
    ]);
    expect(read(record.dir, 'junit.xml')).toContain('<error');
    expect(read(record.dir, 'evidence/master-0/journal.log')).toContain('systemd: ');
    expect(leftovers()).toEqual([]);
  });

  test('a run that is killed reads as no verdict, and down removes what it owned', async () => {
    const running = start(['run', 'smoke', '-t', 'lab-single', '--out', 'killed']);
    await running.said(/install .* started/);
    running.child.kill('SIGKILL');
    await running.ended;
    expect((await virtsoak('analyze', path.join('killed', readdirSync(path.join(out, 'killed'))[0]))).code).toBe(3);
    const { clusters } = await json('ls');
    expect((await virtsoak('down', clusters[0].name, '--force')).code).toBe(0);
    expect(leftovers()).toEqual([]);
  });

  test('an upgrade takes the kubelet to the new release, with etcd on its own disk', async () => {
    const ownLog = path.join(out, 'etcd-own.log');
    const upgrade = [suite('upgrade-and-etcd-log'), '--param', `file=${ownLog}`, '--duration', '1s'];
    const result = await json('run', ...upgrade, '-t', 'lab-single', ...etcdOnItsOwnDisk);
    expect(result.code, result.all).toBe(0);
    const seen = history(result.dir);
    expect([...new Set(seen.filter(({ kind }) => kind === 'node').map((node) => node.kubeletVersion))]).toEqual([
      'v1.33.4',
      'v1.34.3',
    ]);
    expect(seen.findLast(({ kind }) => kind === 'guest').mounts).toContainEqual({
      mount: '/var/lib/etcd',
      sizeBytes: 2 ** 30,
      diskBytes: 2 ** 30,
    });
    // etcd's log is whole across the reboot. It may log one line twice in a microsecond, so its own files are the measure.
    const entries = (text) => text.match(/"ts":"[^"]*".*?"msg":"[^"]*"/g);
    const own = entries(read(ownLog));
    expect(own.filter((entry) => entry.endsWith('"starting an etcd server"'))).toHaveLength(2);
    const recorded = entries(read(result.dir, 'evidence/master-0/etcd.log'));
    expect(recorded.slice(0, own.length)).toEqual(own);
    expect(recorded.slice(own.length).filter((entry) => own.slice(0, -1).includes(entry))).toEqual([]);
    expect(leftovers()).toEqual([]);
  });

  test('a disk that a slow shutdown has unmounted is not taken for a missing one', slow, async () => {
    const result = await json('run', ...work('rollSlowly'), '-t', 'lab-single', ...etcdOnItsOwnDisk);
    expect(result.code, result.all).toBe(0);
    expect(read(result.dir, 'evidence/master-0/journal.log')).toMatch(/Unmounted var-lib-etcd.*Finished linger/s);
  });

  test(
    'a cluster that a killed checkpoint or run left stopped is brought back, and a power cut lets no handler run',
    slow,
    async () => {
      expect((await json('up', '-t', 'lab-single')).code).toBe(0);
      const running = start(['checkpoint', 'lab-single', '--name', 'cut-short']);
      const dir = path.join(cache, 'lab/data/clusters/lab-single');
      const isCopying = () => readdirSync(dir).some((name) => name.startsWith('checkpoint-'));
      await expect.poll(isCopying, { timeout: 120_000, interval: 5 }).toBe(true);
      running.child.kill('SIGKILL');
      expect((await running.ended).code, 'it had ended by itself').toBeNull();
      expect(await json('ls')).toMatchObject({ clusters: [{ standing: 'stopped', running: 0 }], checkpoints: [] });

      const result = await json('run', suite('power'), '--cluster', 'lab-single');
      expect([result.code, result.stderr], result.all).toEqual([
        0,
        expect.stringMatching(/cut-short.*starting it again/),
      ]);
      expect([(await json('ls')).clusters, isCopying()]).toMatchObject([[{ standing: 'kept', running: 2 }], false]);

      const pausing = start(['run', ...work('pauseForGood'), '--cluster', 'lab-single']);
      await pausing.said(/paused for good/);
      pausing.child.kill('SIGKILL');
      await pausing.ended;
      const next = await json('run', ...work('nothing'), '--cluster', 'lab-single');
      expect([next.code, next.stderr], next.all).toEqual([0, expect.stringContaining('was killed; starting')]);
      expect(next.stderr.match(/fault undone/g)).toHaveLength(5);
      const files = await virtsoak(
        'ssh',
        'lab-single',
        '--',
        'ls',
        '/',
        '/etc/kubernetes',
        '/etc/kubernetes/manifests',
      );
      expect(files.stdout.match(/virtsoak-.*|kube-scheduler.yaml/g)).toEqual(['kube-scheduler.yaml']);
      expect((await virtsoak('shell', 'lab-single', '--', 'kubectl', 'get', 'pdb', '-A')).stdout).not.toContain(
        'hold-',
      );

      const swap = 'cat /sys/fs/cgroup/memory/memory.swappiness 2>/dev/null || echo 0';
      expect((await virtsoak('ssh', 'lab-single', '--', 'sh', '-c', swap)).stdout.trim()).toBe('0');
    },
  );

  test('on that cluster, Services outlive a restart of kube-proxy', slow, async () => {
    const restart = ['rollout restart', 'rollout status'].map((verb) => `kubectl -n kube-system ${verb} ds/kube-proxy`);
    const command = `command=${restart.join(' && ')}`;
    const run = await json('run', 'exec', '--cluster', 'lab-single', '--param', command, '--duration', '3s');
    expect(run.code, run.all).toBe(0);
  });

  test(
    'on that cluster, a workload is loaded, probed and reached by programs, and replaced when its image changes',
    slow,
    async () => {
      const { 'ledger.yaml': manifest } = saveExamples('docs/own-product.md', out);
      const probes = [
        { name: 'ledger', http: 'http://ledger.default:8080/entries', allow: '2m' },
        { name: 'ledger-port', tcp: 'ledger.default:8080', allow: '3s' },
      ];
      const workload = { images: ['busybox.tar'], manifests: [manifest] };
      const run = async (format, ...args) => {
        await saveBusybox(path.join(out, 'busybox.tar'), { name: 'busybox:1', format, files: { edition: format } });
        const sets = Object.entries({ workload, probes }).flatMap(([key, value]) => [
          '--set',
          `${key}=${JSON.stringify(value)}`,
        ]);
        return json(
          'run',
          suite('own-product'),
          '--cluster',
          'lab-single',
          ...sets,
          '--param',
          `edition=${format}`,
          ...args,
        );
      };
      const first = await run('docker');
      expect(first.code, first.all).toBe(0);
      const [, kubeconfig] = /lab-single has the kubeconfig (\S+)/.exec(first.stderr);
      expect([existsSync(kubeconfig), history(first.dir).find(({ kind }) => kind === 'measure').value]).toEqual([
        false,
        12,
      ]);

      const second = await run('oci', '--param', 'outage=true');
      expect([second.code, failedChecks(second), second.tests[0].outcome], second.all).toEqual([
        1,
        ['ledger-port'],
        'passed',
      ]);
      expect(junitFailure(second.dir, 'ledger-port')).toMatch(/allowance 3s[^]*ledger.default:8080/);
      expect(second.disruption.find(({ name }) => name === 'ledger').seconds).toBeGreaterThan(2);
      expect(verdicts(await json('analyze', second.dir))).toEqual(verdicts(second));

      const sound = read(manifest);
      for (const [right, wrong, said] of [
        ['replicas:', 'replica:', 'replica'],
        ['{ name: ledger }', '{ name: ledger, labels: { version: 1 } }', 'labels'],
      ]) {
        writeFileSync(manifest, sound.replace(right, wrong));
        const refused = await run('oci');
        expect([refused.code, refused.all]).toEqual([3, expect.stringMatching(`API refuses \\S+ledger.yaml.*${said}`)]);
      }
    },
  );

  test("on that cluster, a failed Job's fatal line is in each report, also with --kubeconfig", slow, async () => {
    onTestFinished(async () => expect([(await virtsoak('down', 'lab-single')).code, leftovers()]).toEqual([0, []]));
    const own = await virtsoak('run', suite('failed-job'), '--cluster', 'lab-single');
    await expectFatalLines(own);
    const [, registry] = /the registry is (\S+)/.exec(own.stderr);
    const run = [process.execPath, packagePath('dist/harness/cli/main.js'), 'run', suite('failed-job')];
    const withKubeconfig = ['sh', '-c', 'exec "$@" --kubeconfig "$KUBECONFIG"', 'sh', ...run];
    await expectFatalLines(
      await virtsoak('shell', 'lab-single', '--', ...withKubeconfig, '--param', `registry=${registry}`),
    );
  });

  test('repro installs once, gives the rate, and goes on after an interruption', async () => {
    const first = [...Array(20).keys()].find((seed) => !fails(seed) && fails(seed + 1));
    const running = start(['repro', ...oddSeeds, '--times', '2', '--seed', `${first}`, '--json']);
    await running.said(/== seed \d+: passed/);
    running.child.kill('SIGINT');
    const interrupted = await running.ended;
    const { dir, complete } = JSON.parse(interrupted.stdout);
    expect([interrupted.code, complete], interrupted.all).toEqual([130, false]);

    const resumed = await virtsoak('repro', '--resume', dir);
    expect(resumed.code, resumed.all).toBe(1);
    expect(resumed.stdout).toContain('1 of 2 failed: 50%, 95% interval 1.3% to 98.7%');
    expect(resumed.stderr).not.toContain('installing');
    const { checkpoints } = await json('ls');
    expect(checkpoints).toHaveLength(1);

    const tries = readdirSync(dir)
      .filter((name) => name !== 'batch.json')
      .map((name) => JSON.parse(read(dir, name, 'run.json')));
    const passed = tries.find(({ verdict }) => verdict === 'pass');
    expect(
      passed.checks.flatMap(({ findings }) => findings),
      'the restore raises no finding',
    ).toEqual([]);
    expect(passed.command.slice(-2)).toEqual(['--seed', `${first}`]);
    expect((await json('gc', '--checkpoints')).garbage).toMatchObject([{ name: checkpoints[0].name }]);
    expect(leftovers()).toEqual([]);
  });
});
