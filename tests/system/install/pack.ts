import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { $ } from 'zx';
import { packagePath } from '../../../harness/support/package.js';

export const readJson = (...parts) => JSON.parse(readFileSync(path.join(...parts), 'utf8'));
export const quietly = ['--prefer-offline', '--no-audit', '--no-fund'];

export function copyCheckout(to) {
  const left = ['node_modules', '.git', 'runs'].map((name) => packagePath(name));
  cpSync(packagePath(), to, { recursive: true, filter: (file) => !left.includes(file) });
}

export function emptyProject(dir) {
  mkdirSync(dir);
  writeFileSync(path.join(dir, 'package.json'), '{}');
  // With the checkout's lock, npm takes the versions that its cache has, and drops those that only development needs.
  cpSync(packagePath('package-lock.json'), path.join(dir, 'package-lock.json'));
}

/** Runs `npm pack` in a new copy of the checkout, and gives the archive's path. */
export async function packIn(copy) {
  // npm pack runs `prepare`, which would rebuild dist under the other tests, so a copy without it is packed.
  copyCheckout(copy);
  writeFileSync(path.join(copy, 'package.json'), JSON.stringify({ ...readJson(copy, 'package.json'), scripts: {} }));
  return path.join(copy, (await $({ cwd: copy })`npm pack --silent`).stdout.trim());
}

/** Makes a project that has virtsoak from the archive of `npm pack`. */
export async function installPacked(project) {
  const archive = await packIn(`${project}-source`);
  emptyProject(project);
  await $({ cwd: project, quiet: true })`npm install ${quietly} --ignore-scripts ${archive}`;
}
