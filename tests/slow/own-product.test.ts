import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { $, which } from 'zx';
import { saveBusybox } from '../images.js';
import {
  describeLab,
  failedChecks,
  json,
  out,
  read,
  resultOf,
  runsIn,
  start,
  useEmptyLab,
  virtsoak,
} from '../lab/lab.js';
import { saveExamples } from '../manual.js';

const lost = ({ disruption }) => disruption.find(({ name }) => name === 'ledger').seconds;

describeLab("the manual's own product", () => {
  useEmptyLab();
  let files;
  beforeAll(async () => {
    files = saveExamples('docs/own-product.md', out);
    await saveBusybox(path.join(out, 'busybox.tar'), { name: 'busybox:1' });
  });

  test('real Helm installs a chart beside a workload from a checkpoint, and a failing case shows in flakes', async () => {
    const tools = path.join(out, 'tools');
    if (!which.sync('helm', { nothrow: true }))
      await $`micromamba create --yes --quiet --override-channels -c conda-forge -p ${tools} kubernetes-helm`;
    mkdirSync(path.join(out, 'chart/templates'), { recursive: true });
    writeFileSync(path.join(out, 'chart/Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
    writeFileSync(
      path.join(out, 'chart/templates/all.yaml'),
      read(files['ledger.yaml']).replaceAll('ledger', '"{{ .Release.Name }}"'),
    );
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'till' }, stringData: { pin: 'CANARY_4f9a' } };
    writeFileSync(path.join(out, 'till.json'), JSON.stringify(secret));
    const sets = ['--set', 'nodes.master.count=1', '--set', 'workload.manifests=[ledger.yaml, till.json]'];
    const once = ['-t', 'ledger-ha.yaml', ...sets, '--times', '1'];
    const env = { PATH: `${process.env.PATH}:${tools}/bin` };
    const helm = await resultOf(start(['repro', files['chart.spec.ts'], ...once, '--json'], env));
    expect([helm.code, runsIn(path.resolve(out, helm.dir)).map(lost)], helm.all).toEqual([0, [0]]);

    writeFileSync(path.join(out, 'pin'), `the pin is ${secret.stringData.pin}\n`);
    const command = `cat pin && kubectl exec ledger-0 -- true && echo '<testsuite><testcase classname="shop" name="pays"><failure/></testcase></testsuite>' >e2e.xml`;
    const red = await json('repro', 'exec', ...once, '--param', `command=${command}`, '--param', 'junit=e2e.xml');
    expect([red.code, red.stderr.includes('installing')], red.all).toEqual([1, false]);
    expect((await virtsoak('flakes', red.dir)).stdout).toContain('shop > pays');
    const { stdout } = await $`grep -rh -e 'the pin is' -e CANARY_ ${path.resolve(out, red.dir)}`;
    expect([stdout.includes('the pin is ['), stdout.includes('CANARY_')], stdout).toEqual([true, false]);
  });

  test('one replica breaks its allowance in the upgrade of three masters', async () => {
    const run = await json('run', 'upgrade', '-t', 'ledger-ha.yaml', '--duration', '1s');
    const upgrade = run.phases.find(({ type }) => type === 'upgrade');
    expect([run.code, failedChecks(run), upgrade.outcome], run.all).toEqual([1, ['ledger'], 'passed']);
    // However fast the node reboots, the pod's start alone takes this long.
    expect(lost(run)).toBeGreaterThan(20);
  });

  test('three replicas with a PodDisruptionBudget pass it', async () => {
    writeFileSync(files['ledger.yaml'], read(files['ledger.yaml']).replace('replicas: 1', 'replicas: 3'));
    const budget = ['--set', 'workload.manifests=[ledger.yaml, budget.yaml]'];
    const run = await json('run', 'upgrade', '-t', 'ledger-ha.yaml', '--duration', '1s', ...budget);
    expect(run.code, run.all).toBe(0);
  });
});
