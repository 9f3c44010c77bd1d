import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect as expectPage } from '@playwright/test';
import { expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../../../harness/support/chromium.js';
import { filesHolding } from '../../lab/lab.js';
import { tempFolder } from '../../unit/run/helpers.js';
import { runOnStandIn } from './stand-in.js';

const fatal = 'FATAL: the database has no table orders';
const secret = 'n0t-for-the-report-5e1f';
const suite = `import { writeFileSync } from 'node:fs';
  import { test } from 'virtsoak';
  test('migrates', { annotation: { type: 'owner', description: 'payments' } }, async ({ cluster, params }) => {
    console.log('starting, with password=' + params.password);
    await test.info().attach('the plan', { body: 'uses ' + params.password, contentType: 'text/plain' });
    writeFileSync('rows.csv', 'id\\n1\\n');
    await test.info().attach('rows', { path: 'rows.csv' });
    await test.step('probe', () => Promise.reject(new Error('caught'))).catch(() => {});
    await test.step('deploy', () => test.step('wait for the job', () => cluster.kubectl(['wait', 'job/migrate'])));
  });
  test('needs three masters', () => test.skip(true, 'this cluster has one'));`;

test('the line of a Job that failed is on the terminal, in JUnit and on the first screen, with --kubeconfig', async () => {
  const cwd = tempFolder();
  writeFileSync(path.join(cwd, 'migrate.spec.ts'), suite);
  const run = await runOnStandIn(cwd, ['./migrate.spec.ts', '--param', `password=${secret}`], {
    JOB_PRINTS: fatal,
    NO_COLOR: '1',
  });
  expect(run.text()).not.toContain('NO_COLOR');
  expect(run.exitCode, run.text()).toBe(1);
  const story = new RegExp(
    `in step deploy > wait for the job[^]*shop/migrate-x7k2p[^]*code 7[^]*${fatal}[^]*BackoffLimitExceeded`,
  );
  expect(run.stdout).toMatch(story);

  const dir = /^results: +(.*)$/m.exec(run.stdout)[1];
  const read = (file) => readFileSync(path.join(dir, file), 'utf8');
  expect(/<failure[^]*?<\/failure>/.exec(read('junit.xml'))[0]).toMatch(story);
  expect(read('junit.xml')).toContain('<skipped message="this cluster has one">');
  const { tests, evidence } = JSON.parse(read('run.json'));
  expect(tests[0]).toMatchObject({
    annotations: [{ type: 'owner', description: 'payments' }],
    output: expect.stringContaining('starting, with'),
    steps: ['probe', 'deploy', 'deploy > wait for the job'].map((name) => ({ name, outcome: 'failed' })),
  });
  const attached = tests[0].attachments.map(({ source }) => source);
  expect(attached).toEqual(['1-the-plan.txt', '2-rows.csv'].map((name) => `evidence/suite/attachments/${name}`));
  expect(evidence).toEqual(expect.arrayContaining([...attached, 'evidence/suite-output.log']));
  expect([read(attached[1]), read('evidence/failed-containers.log').includes(fatal)]).toEqual(['id\n1\n', true]);
  expect([filesHolding(dir, [secret]), run.text().includes(secret)]).toEqual([[], false]);

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 360, height: 640 } });
  await page.goto(pathToFileURL(path.join(dir, 'report.html')).href);
  await expectPage(page.locator('header .telling').getByText(fatal)).toBeInViewport({ ratio: 1, timeout: 30_000 });
  expect(await page.locator('.lane .name').allTextContents()).toEqual(
    expect.arrayContaining(['tests', 'test steps', 'suite output', 'container exits', 'Warning events']),
  );
  await page.locator('#evidence').getByRole('link', { name: 'suite-output.log' }).waitFor();
});
