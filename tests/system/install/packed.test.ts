import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { $, glob } from 'zx';
import { packagePath } from '../../../harness/support/package.js';
import { deadHost } from '../run/dead-host.js';
import { installPacked, readJson } from './pack.js';

const root = mkdtempSync(path.join(os.tmpdir(), 'virtsoak-install-'));
const project = path.join(root, 'project');
const installed = path.join(project, 'node_modules/virtsoak');

const env = { ...process.env, VIRTSOAK_CACHE: path.join(root, 'cache'), SSH_AUTH_SOCK: '', GITHUB_STEP_SUMMARY: '' };
const exec = (cwd, ...argv) => $({ cwd, env, nothrow: true, quiet: true })`${argv}`;
const virtsoak = (cwd, ...args) => exec(cwd, path.join(project, 'node_modules/.bin/virtsoak'), ...args);

beforeAll(() => installPacked(project));

afterAll(() => rmSync(root, { recursive: true }));

test('it answers --help, and plans a shipped topology', async () => {
  expect(await virtsoak(project, '--help')).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('init') });
  const { exitCode, stdout } = await virtsoak(project, 'plan', '-t', 'lab-single');
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining('master-0')]);
});

test('it has every package that its code imports', async () => {
  expect(existsSync(path.join(project, 'node_modules/vitest'))).toBe(false);
  const { dependencies } = readJson(installed, 'package.json');
  const imported = (await glob('dist/**/*.js', { cwd: installed, absolute: true })).flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/(?:^import [^;]*? from |\bimport\()'((?:@[\w-]+\/)?\w[\w.-]*)['/]/gm)].map(
      (match) => match[1],
    ),
  );
  expect(imported).toContain('commander');
  expect(imported.filter((name) => name !== 'virtsoak' && !(name in dependencies))).toEqual([]);
});

test('it has every file that its code opens, as runnable as in the checkout', async () => {
  const sources = await glob('{harness,reports,suites}/**/*.ts', { cwd: packagePath(), absolute: true });
  // Some paths are given in parts or kept in a constant, and a folder stands for whatever is opened below it.
  const named = sources.flatMap((file) => {
    const text = readFileSync(file, 'utf8');
    const calls = [...text.matchAll(/(?:packagePath|scriptCommand)\(\s*((?:'[^'*]+'(?:,\s*)?)+)/g)];
    const joined = calls.map(([, parts]) => parts.match(/(?<=')[^',\s]+(?=')/g).join('/'));
    return [...joined, ...(text.match(/(?<=')(?:harness|scripts|topologies|dist)\/[\w./-]+(?=')/g) ?? [])];
  });
  expect(named).toEqual(expect.arrayContaining(['reports/browser', 'harness/host/shell/supervise.sh', 'dist/suites']));
  const files = [...named, ...(await glob(named, { cwd: packagePath(), dot: true }))];
  const modes = (dir) =>
    Object.fromEntries(
      files.map((file) => [file, existsSync(path.join(dir, file)) && statSync(path.join(dir, file)).mode & 0o100]),
    );
  expect(Object.entries(modes(installed)).filter(([, mode]) => mode === false)).toEqual([]);
  expect(modes(installed)).toEqual(modes(packagePath()));
});

const strictest = { module: 'node16', verbatimModuleSyntax: true, strict: true, skipLibCheck: true, noEmit: true };

test.each([
  ['a CommonJS project', { 'package.json': {} }],
  ['a project of modules', { 'package.json': { type: 'module' } }],
  ['a CommonJS project with settings', { 'package.json': {}, 'tsconfig.json': { compilerOptions: strictest } }],
])('in %s, what init writes type-checks and runs until it needs its host', async (name, files) => {
  const dir = path.join(project, name);
  mkdirSync(dir);
  for (const [file, content] of Object.entries(files)) writeFileSync(path.join(dir, file), JSON.stringify(content));
  const next = /npx virtsoak (.*)/.exec((await virtsoak(dir, 'init')).stdout)[1].split(' ');
  const schema = /\$schema=(.*)/.exec(readFileSync(path.join(dir, 'topology.yaml'), 'utf8'))[1];
  expect(readJson(dir, schema).properties).toHaveProperty('nodes');

  const checked = await exec(dir, process.execPath, packagePath('node_modules/typescript/bin/tsc'));
  expect([checked.exitCode, checked.stdout]).toEqual([0, '']);

  const { exitCode, stdout, stderr } = await virtsoak(dir, ...next, '--host', await deadHost(), '--json');
  expect(exitCode, stderr).toBe(3);
  const record = JSON.parse(stdout);
  expect(record.tests).toMatchObject([{ name: 'survives its upgrade path', outcome: 'cut-short' }]);
  expect(record.errors).toEqual([expect.stringContaining('no contact with')]);
  expect(existsSync(path.join(record.dir, 'report.html'))).toBe(true);
});
