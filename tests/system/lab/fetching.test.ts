import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { localHost } from '../../../harness/host/local.js';
import { corednsVersion, downloadBinaries, imageBinaries, nodeBinaries } from '../../../harness/lab/binaries.js';
import { deliver } from '../../../harness/lab/deliver.js';
import { HarnessError } from '../../../harness/support/errors.js';
import { never, setEnvironment, tempFolder } from '../../unit/run/helpers.js';
import { serve } from '../sources/helpers.js';

describe('downloading a release', () => {
  const programs = [...nodeBinaries, ...imageBinaries];
  const pathOf = (name) => `/kubernetes/v1.33.4/bin/linux/amd64/${name}`;

  /** Gives the files that are served, for the test to change. */
  async function mirror() {
    const files = new Map();
    const publish = (file, bytes) => {
      files.set(file, bytes);
      files.set(`${file}.sha256`, `${createHash('sha256').update(bytes).digest('hex')}  ${path.basename(file)}\n`);
    };
    const source = tempFolder();
    writeFileSync(`${source}/coredns`, 'coredns', { mode: 0o755 });
    const archive = execFileSync('tar', ['-czf', '-', '-C', source, 'coredns']);
    publish(`/coredns/v${corednsVersion}/coredns_${corednsVersion}_linux_amd64.tgz`, archive);
    for (const name of programs) publish(pathOf(name), name);
    const { port } = await serve(({ url }, response) =>
      response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)),
    );
    const base = `http://127.0.0.1:${port}`;
    setEnvironment({ VIRTSOAK_KUBERNETES_URL: `${base}/kubernetes`, VIRTSOAK_COREDNS_URL: `${base}/coredns` });
    return files;
  }

  test('gives every program, ready to run', async () => {
    await mirror();
    const bin = path.join(tempFolder(), 'bin');
    await downloadBinaries('1.33.4', bin, never());
    for (const name of [...programs, 'coredns']) {
      expect([readFileSync(`${bin}/${name}`, 'utf8'), statSync(`${bin}/${name}`).mode & 0o100]).toEqual([name, 0o100]);
    }
  });

  test.each([
    ['a damaged file', (files) => files.set(pathOf('kubelet'), 'kube'), /kubelet has SHA-256 \w{64}, but \w{64} is/],
    ['a missing file', (files) => files.delete(pathOf('kubelet')), /kubelet: HTTP 404/],
    ['a missing checksum', (files) => files.delete(pathOf('kubelet.sha256')), /kubelet\.sha256: HTTP 404/],
  ])('stops at %s', async (_, spoil, message) => {
    spoil(await mirror());
    const error = await downloadBinaries('1.33.4', tempFolder(), never()).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(HarnessError);
    expect(error.message).toMatch(message);
  });
});

describe('delivering a folder to a host', () => {
  function caches() {
    const [ours, theirs] = [tempFolder(), path.join(tempFolder(), "it's $(here)")];
    mkdirSync(`${ours}/node-1`);
    writeFileSync(`${ours}/node-1/root.img`, 'disk');
    const say = vi.fn();
    const send = (host = localHost()) => deliver(host, `${ours}/node-1`, theirs, { signal: never(), say });
    return { theirs, say, send, entries: () => [readdirSync(ours), readdirSync(theirs)] };
  }

  test('happens once, and leaves nothing else on either side', async () => {
    const { theirs, say, send, entries } = caches();
    await send();
    await send();
    expect(readFileSync(`${theirs}/node-1/root.img`, 'utf8')).toBe('disk');
    expect(say).toHaveBeenCalledOnce();
    expect(entries()).toEqual([['node-1'], ['node-1']]);
  });

  test('works for two commands at once', async () => {
    const { theirs, send, entries } = caches();
    await Promise.all([send(), send()]);
    expect([...entries(), readdirSync(`${theirs}/node-1`)]).toEqual([['node-1'], ['node-1'], ['root.img']]);
  });

  test('leaves nothing if it is damaged on its way', async () => {
    const { send, entries } = caches();
    const damaging = { ...localHost(), upload: async (_, to) => writeFileSync(to, 'noise') };
    await expect(send(damaging)).rejects.toThrow('node-1 was damaged on its way to local');
    expect(entries()).toEqual([['node-1'], []]);
  });
});
