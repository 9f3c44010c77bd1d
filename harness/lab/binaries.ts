import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { localHost } from '../host/local.js';
import { HarnessError, messageOf } from '../support/errors.js';
import { MINUTE } from '../support/units.js';
import { withDeadline } from '../support/wait.js';
import type { Work } from './cache.js';

export const nodeBinaries = ['kubeadm', 'kubelet', 'kubectl'] as const;
export const imageBinaries = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy'] as const;

/** The newest release that conda-forge builds, so that both sources give the same cluster. */
export const corednsVersion = '1.8.4';

const fetchLimit = 20 * MINUTE;

/**
 * Puts the binaries of one Kubernetes release, and CoreDNS, in `dir/bin`. They come from conda-forge where micromamba
 * is installed and has them, and otherwise from their projects' release downloads.
 */
export async function fetchBinaries(version: string, dir: string, work: Work): Promise<void> {
  const packages = [`kubernetes-server==${version}`, `kubernetes-client==${version}`, `coredns==${corednsVersion}`];
  const conda = await localHost().run(
    ['micromamba', 'create', '--yes', '--quiet', '--override-channels', '-c', 'conda-forge', '-p', dir, ...packages],
    { mayFail: true, timeoutMs: fetchLimit, signal: work.signal },
  );
  if (conda.code === 0) return;
  try {
    await downloadBinaries(version, path.join(dir, 'bin'), work.signal);
  } catch (error) {
    work.signal.throwIfAborted();
    const condaSaid = conda.code === 127 ? '' : '\n  conda-forge did not give it either';
    throw new HarnessError(`could not fetch Kubernetes ${version}: ${messageOf(error)}${condaSaid}`);
  }
}

export async function downloadBinaries(version: string, bin: string, signal: AbortSignal): Promise<void> {
  const kubernetes = process.env.VIRTSOAK_KUBERNETES_URL ?? 'https://dl.k8s.io/release';
  const coredns = process.env.VIRTSOAK_COREDNS_URL ?? 'https://github.com/coredns/coredns/releases/download';
  await mkdir(bin, { recursive: true });
  for (const name of [...nodeBinaries, ...imageBinaries]) {
    await download(`${kubernetes}/v${version}/bin/linux/amd64/${name}`, path.join(bin, name), signal);
  }
  const archive = path.join(bin, 'coredns.tgz');
  await download(`${coredns}/v${corednsVersion}/coredns_${corednsVersion}_linux_amd64.tgz`, archive, signal);
  await localHost().run(['tar', '--extract', '--gzip', '--file', archive, '--directory', bin, 'coredns'], { signal });
}

function download(url: string, file: string, signal: AbortSignal): Promise<void> {
  return withDeadline(url, { timeoutMs: fetchLimit, signal }, (stop) => fetchChecked(url, file, stop));
}

/** Both projects publish a file's SHA-256 beside it. */
async function fetchChecked(url: string, file: string, signal: AbortSignal): Promise<void> {
  const get = async (address: string): Promise<Response> => {
    const response = await fetch(address, { signal }).catch((error: Error) => {
      throw new HarnessError(`${address}: ${messageOf(error.cause ?? error)}`);
    });
    if (!response.ok) throw new HarnessError(`${address}: HTTP ${response.status}`);
    return response;
  };
  const [published] = (await (await get(`${url}.sha256`)).text()).trim().split(/\s/);
  await pipeline((await get(url)).body ?? [], createWriteStream(file, { mode: 0o755 }));
  const actual = await sha256Of(file);
  if (actual !== published) throw new HarnessError(`${url} has SHA-256 ${actual}, but ${published} is published`);
}

export async function sha256Of(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}
