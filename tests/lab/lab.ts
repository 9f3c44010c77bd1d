import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { cacheDir, imagesDir, shortHash } from '../../harness/images/cache.js';
import { packagePath } from '../../harness/support/package.js';

// A lab of the tests' own, so that a developer's kept clusters are safe. It shares their images.
export const cache = path.join(cacheDir(), 'tests');
export const labId = shortHash(cache);
export const out = mkdtempSync(path.join(os.tmpdir(), 'virtsoak-test-'));

/** Where the lab cannot run its tests are skipped, except in CI, where they fail. */
export const describeLab = describe.skipIf(!process.env.CI && (process.platform !== 'linux' || process.arch !== 'x64'));

/** Leaves a test out of `npm test`. Its own project and `test:slow` run it. */
export const slow = { tags: ['slow'] };

export function start(args, env = {}) {
  const child = spawn(process.execPath, [packagePath('dist/harness/cli/main.js'), ...args], {
    cwd: out,
    env: { ...process.env, VIRTSOAK_CACHE: cache, VIRTSOAK_HOST: 'lab', GITHUB_STEP_SUMMARY: '', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
  const ended = once(child, 'close').then(([code]) => ({ code, ...seen, all: seen.stderr + seen.stdout }));
  const said = (pattern) =>
    new Promise((resolve, reject) => {
      const look = () => pattern.test(seen.stderr) && resolve(undefined);
      child.stderr.on('data', look);
      look();
      ended.then(({ all }) => reject(new Error(`ended without saying ${pattern}:\n${all}`)));
    });
  return { child, ended, said };
}

export const virtsoak = (...args) => start(args).ended;

export const json = (...args) => resultOf(start([...args, '--json']));

/** How a command with `--json` ended, and what it printed. */
export async function resultOf({ ended }) {
  const result = await ended;
  expect(result.stdout, result.all).toMatch(/^\{/);
  const printed = JSON.parse(result.stdout);
  // A failed assertion shows `all`, which the checks that found nothing would only clutter.
  const brief = JSON.stringify({ ...printed, checks: printed.checks?.filter(({ findings }) => findings.length > 0) });
  return { ...result, all: result.stderr + brief, ...printed };
}

export const suite = (name) => packagePath('tests/lab/suites', `${name}.spec.ts`);
export const work = (what) => [suite('work'), '--param', `do=${what}`];
export const limits = (values) => Object.entries(values).flatMap(([key, value]) => ['--set', `checks.${key}=${value}`]);
export const read = (...parts) => readFileSync(path.join(...parts), 'utf8');
export const history = (dir) =>
  read(dir, 'history.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
/** The records of all runs below a folder. */
export const runsIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((file) => file.endsWith('run.json'))
    .map((file) => ({ ...JSON.parse(read(folder, file)), dir: path.join(folder, path.dirname(file)) }));
export const verdicts = ({ checks }) => Object.fromEntries(checks.map(({ id, verdict }) => [id, verdict]));

/** The files of a run directory that hold any of these texts. */
export const filesHolding = (dir, texts) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => path.join(parentPath, name))
    .filter((file) => {
      const content = file.endsWith('.gz') ? gunzipSync(readFileSync(file)) : readFileSync(file);
      return texts.some((text) => content.includes(text));
    });

/** The checks that failed, in the order in which their trouble began. */
export function failedChecks({ checks }) {
  const failures = checks.flatMap(({ id, findings }) =>
    findings.filter(({ severity }) => severity === 'fail').map(({ from }) => ({ id, from })),
  );
  return [...new Set(failures.sort((a, b) => a.from.localeCompare(b.from)).map(({ id }) => id))];
}

export function junitFailure(dir, name, classname = 'checks') {
  const query = `string(//testcase[@classname="${classname}"][@name="${name}"]/failure)`;
  return execFileSync('xmllint', ['--xpath', query, path.join(dir, 'junit.xml')], { encoding: 'utf8' });
}

/** Whatever of the lab is still on this machine: processes, loop devices, mounts, namespaces and cgroups. */
export function leftovers() {
  const readIfThere = (file) => {
    try {
      return readFileSync(file, 'utf8');
    } catch {
      return '';
    }
  };
  const mark = `virtsoak-${labId}`;
  // A namespace lives only while a process or a mount holds it.
  const processes = readdirSync('/proc').filter(
    (pid) =>
      /^\d+$/.test(pid) &&
      (readIfThere(`/proc/${pid}/cgroup`).includes(mark) || readIfThere(`/proc/${pid}/cmdline`).includes(labId)),
  );
  const loops = readdirSync('/sys/block').filter(
    (device) =>
      /virtsoak|root\.img|\/disks\//.test(readIfThere(`/sys/block/${device}/loop/backing_file`)) &&
      !loopsBefore.includes(device),
  );
  return [
    ...processes.map((pid) => `process ${readIfThere(`/proc/${pid}/comm`).trim()}`),
    ...loops,
    ...read('/proc/mounts')
      .split('\n')
      .filter((line) => line.includes(labId)),
    ...execFileSync('find', ['/sys/fs/cgroup', '-ignore_readdir_race', '-name', mark, '-prune'], { encoding: 'utf8' })
      .split('\n')
      .filter(Boolean),
    ...(existsSync(`/run/virtsoak/${labId}`) ? ['its folder in /run'] : []),
    ...['clusters', 'disks'].flatMap((folder) => readdirSync(path.join(cache, 'lab/data', folder))),
    ...readdirSync(path.join(cache, 'lab/data/pool')).filter((name) => !/^virtsoak-base-|-of-/.test(name)),
  ];
}

let loopsBefore = [];

/** Starts and ends a group of tests with an empty lab, whatever an earlier test left. */
export function useEmptyLab() {
  const empty = async () => {
    const { clusters, checkpoints } = await json('ls');
    for (const { name } of clusters) await virtsoak('down', name, '--force');
    if (checkpoints.length > 0) await virtsoak('gc', ...checkpoints.flatMap(({ name }) => ['--checkpoint', name]));
  };
  beforeAll(async () => {
    // An earlier group of the same file removes it at its end.
    mkdirSync(out, { recursive: true, mode: 0o700 });
    mkdirSync(imagesDir(), { recursive: true });
    mkdirSync(cache, { recursive: true });
    if (!existsSync(path.join(cache, 'images'))) symlinkSync(imagesDir(), path.join(cache, 'images'));
    await empty();
    loopsBefore = readdirSync('/sys/block').filter((device) => existsSync(`/sys/block/${device}/loop`));
  });
  // eslint-disable-next-line no-empty-pattern -- Vitest reads what a hook needs from this pattern.
  afterAll(async ({}, { file }) => {
    await empty();
    const failed = (task) => task.result?.state === 'fail' || task.tasks?.some(failed);
    if (failed(file)) console.log(`The run directories are in ${out}`);
    else rmSync(out, { recursive: true });
  });
}
