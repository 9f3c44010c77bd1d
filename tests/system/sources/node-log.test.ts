import { appendFileSync, mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { localHost } from '../../../harness/host/local.js';
import { etcdLog } from '../../../harness/sources/container-logs.js';
import { lastLines, nodeLog } from '../../../harness/sources/node-log.js';
import { tempFolder } from '../../unit/run/helpers.js';
import { eventually, record } from './helpers.js';

const host = localHost();
const line = (message) => `2026-03-01T02:00:00.123456789Z stderr F ${message}\n`;

/** A container runtime's folders of logs. */
function container() {
  const root = tempFolder();
  const log = etcdLog(`${root}/etcd-*`);
  const write = (file, text) => {
    mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    appendFileSync(path.join(root, file), text);
  };
  const readNew = async () =>
    (await host.run(log.command('once'))).stdout.split('\n').flatMap((printed) => log.take(printed)?.message ?? []);
  const rotate = (file) => renameSync(path.join(root, file), path.join(root, `${file}.20260301-020000`));
  return { log, write, readNew, rotate };
}

test('each line is read once, whatever bytes it holds', async () => {
  const { write, readNew } = container();
  expect(await readNew()).toEqual([]);
  write('etcd-a/0.log', line('é€😀') + line('  %s \\n $(x) * ') + line('a\0b') + line(''));
  expect(await readNew()).toEqual(['é€😀', '  %s \\n $(x) * ', 'a b', '']);
  write('etcd-a/0.log', line('next'));
  expect([await readNew(), await readNew()]).toEqual([['next'], []]);
});

test('a half-written line waits until it is whole', async () => {
  const { write, readNew } = container();
  write('etcd-a/0.log', line('one') + line('two halves').slice(0, -7));
  expect(await readNew()).toEqual(['one']);
  write('etcd-a/0.log', 'halves\n');
  expect(await readNew()).toEqual(['two halves']);
});

test('a rotation, a restart and a new pod lose and double nothing', async () => {
  const { write, readNew, rotate } = container();
  write('etcd-a/0.log', line('read'));
  await readNew();
  write('etcd-a/0.log', line('before the rotation'));
  rotate('etcd-a/0.log');
  write('etcd-a/0.log', line('new file'));
  write('etcd-a/0.log.20260228-020000.gz', line('compressed'));
  write('etcd-a/1.log', line('new container'));
  write('etcd-b/0.log', line('new pod'));
  // Files that are made within one tick of the kernel's clock have no order.
  expect((await readNew()).sort()).toEqual(['before the rotation', 'new container', 'new file', 'new pod']);
  expect(await readNew()).toEqual([]);
});

test("the end of a log's past is kept apart, and what is new is read up to the stop", async () => {
  const { log, write } = container();
  const old = Array.from({ length: lastLines + 5 }, (_, index) => `old ${index}`);
  write('etcd-a/0.log', old.map(line).join(''));
  const { messages, past, gaps, stop } = record(nodeLog(host, log, 'now'));
  await eventually(() => expect(gaps()).toEqual(['opened', 'filled']));
  write('etcd-a/0.log', line('last words'));
  await stop();
  expect([past, messages]).toEqual([old.slice(5), ['last words']]);
});

test('a log whose reader is lost goes on where it was', async () => {
  const { log, write } = container();
  write('etcd-a/0.log', line('one'));
  let guest = localHost();
  const redialling = {
    name: 'master-0',
    run: (...call) => guest.run(...call),
    lines: (...call) => guest.lines(...call),
  };
  const { messages, gaps } = record(nodeLog(redialling, log, 'start'));
  await eventually(() => expect(gaps()).toEqual(['opened', 'filled']));
  await guest.close();
  await eventually(() => expect(gaps().at(-1)).toBe('opened'));
  write('etcd-a/0.log', line('while away'));
  guest = localHost();
  await eventually(() => expect(gaps()).toEqual(['opened', 'filled', 'opened', 'filled']));
  write('etcd-a/0.log', line('followed'));
  await eventually(() => expect(messages).toEqual(['one', 'while away', 'followed']));
});

test('a log that cannot be read stays in its gap, though the node answers', async () => {
  const command = () => ['sh', '-c', 'echo no such log >&2; exit 1'];
  const { observations, gaps, stop } = record(nodeLog(host, { ...container().log, command }, 'start'));
  await eventually(() => expect(observations.at(-1).reason).toContain('no such log'));
  await stop();
  expect(gaps()).toEqual(['opened', 'opened']);
});

test('lines keep their true times when the clock of their node is set back', async () => {
  const { log, write } = container();
  let behindMs = 0;
  const theirs = () => new Date(Date.now() - behindMs);
  const guest = {
    name: 'master-0',
    lines: (...call) => host.lines(...call),
    run: async () => ({ stdout: (theirs() / 1000).toFixed(6) }),
  };
  const { entries, observations, gaps } = record(nodeLog(guest, { ...log, source: 'journal' }, 'start'));
  await eventually(() => expect(gaps()).toEqual(['opened', 'filled']));
  const began = Date.now();
  behindMs = 3_600_000;
  write('etcd-a/0.log', `${theirs().toISOString()} stderr F an hour late\n`);
  await eventually(() => expect(entries).toHaveLength(1));
  expect(Math.abs(entries[0].at - began)).toBeLessThan(60_000);
  const minutesAhead = observations.flatMap(({ kind, aheadMs }) =>
    kind === 'clock' ? Math.round(aheadMs / 60_000) : [],
  );
  expect(minutesAhead).toEqual([0, -60]);
});

test('days of restarts do not make the command too long, and the file in use keeps its place', () => {
  const { log } = container();
  for (let restart = 0; restart < 10_000; restart++) {
    log.take(`1234567-1798230156.${restart} 100`);
    if (restart % 50 === 0) log.take(`in-use ${restart}`);
  }
  const command = log.command('once').join(' ');
  expect([command.length < 16_000, command.includes(' in-use 9950')]).toEqual([true, true]);
});
