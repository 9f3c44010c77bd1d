import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { UsageError } from '../../../harness/support/errors.js';
import { loadTopology } from '../../../harness/topology/load.js';

export const okd = path.join(import.meta.dirname, 'fixtures/okd.yaml');

export const small = `version: 1
name: small
cluster:
  distro: kubeadm
  release: 1.33.4
nodes:
  master:
    vcpus: 2
    memory: 2GiB
    disks:
      - size: 6GiB
`;

/** Writes files to a folder that lasts for one test, and gives the path of the first. */
export function write(files) {
  const folder = mkdtempSync(path.join(os.tmpdir(), 'virtsoak-topology-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const paths = Object.entries(files).map(([name, content]) => {
    const file = path.join(folder, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  });
  return paths[0];
}

export const file = (content) => write({ 't.yaml': content });

export async function planOf(topology, ...set) {
  return (await loadTopology(topology, { set })).plan;
}

/** The problems that a load is refused for, without the temporary folder in their paths. */
export async function refused(loading) {
  const error = await loading.then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(UsageError);
  const lines = error.message.split('\n').slice(1);
  return lines.map((line) => line.trim().replace(/[^\s(]*virtsoak-topology-\w+\//g, ''));
}

export const problemsOf = (topology, ...set) => refused(loadTopology(topology, { set }));

export const only = (text) => [expect.stringContaining(text)];
