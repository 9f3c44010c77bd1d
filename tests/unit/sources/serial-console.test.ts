import { expect, it } from 'vitest';
import { createLogParser } from '../../../harness/readers/log-line.js';
import { serialConsole } from '../../../harness/sources/serial-console.js';
import { HarnessError } from '../../../harness/support/errors.js';
import { play } from '../checks/script.js';

const parse = createLogParser([]);

/** Reads a console that gives each of `reads` in turn, during an install. */
async function watch(reads, from = 'start') {
  const run = play({ hold: true });
  run.emit({ ...run.history[0], sources: [...run.history[0].sources, 'control-plane-log', 'console'] });
  const [stop, kept] = [new AbortController(), []];
  const log = (source, entries, take) => {
    kept.push(...entries.map(({ message }) => message));
    const seen = parse(entries.map((entry) => ({ ...entry, origin: { source, text: entry.message } })));
    if (take !== 'before') run.emit(...seen.filter(({ signal }) => take.includes(signal)));
  };
  const read = async () => {
    const next = reads.shift() ?? stop.abort();
    if (typeof next === 'number') run.wait(next);
    if (next instanceof Error) throw next;
    return Buffer.from(typeof next === 'string' ? next : '');
  };
  const context = { signal: stop.signal, now: () => run.now, emit: run.emit, log };
  await serialConsole('services', read, from, 0)(context);
  return { ...run, kept };
}

const depend = '[DEPEND] Dependency failed for sysroot.mount - /sysroot.';
const emergency = '[  OK  ] Reached target emergency.target - Emergency Mode.';

it.each([
  emergency,
  '[  OK  ] Reached target Emergency Mode.',
  'Entering emergency mode. Exit the shell to continue.',
  'You are in emergency mode. After logging in, type "journalctl -xb" to view',
  '[    4.100000] systemd[1]: Freezing execution.',
  'ALERT!  /dev/vda1 does not exist.  Dropping to a shell!',
  'The root filesystem on /dev/vda1 requires a manual fsck',
  'Entering rescue mode...',
])('fails boot-failed, even during set-up, for %s', async (line) => {
  const run = await watch([`${line}\r\n`]);
  expect(run.check('boot-failed').findings).toMatchObject([
    { severity: 'fail', subject: 'node/services', details: [`console: ${line}`] },
  ]);
});

it('quotes the errors of that boot, from before the stop and after it, as a terminal shows them', async () => {
  const ignition = 'Dec 31 20:30:16 ignition[712]: disks failed: partition 5 does not fit';
  const run = await watch([
    '[FAILED] Failed to start kdump.service.\r\n',
    600,
    '[FAILED] Failed unmounting var-log.mount.\r\n',
    `[ ***  ] A job is running\r\x1b[K[\x1b[0;1;38:5:185mDEPEND\x1b[0m]${depend.slice(8)}\r\n${emergency.slice(0, 20)}`,
    new HarnessError('the hypervisor is away'),
    `${emergency.slice(20)}\r\n${ignition}\r\n`,
  ]);
  expect(run.check('boot-failed').findings[0].details).toEqual(
    [depend, emergency, ignition].map((line) => `console: ${line}`),
  );
  expect(run.kept).toContain('[ ***  ] A job is running');
});

it('finds nothing in a boot that goes on after a step failed', async () => {
  const run = await watch([`${depend}\n[  OK  ] Stopped target Emergency Mode.\n[  OK  ] Reached target Basic.\n`]);
  expect(run.check('boot-failed').findings).toEqual([]);
});

it('keeps a boot from before the run without judging it, and judges the next', async () => {
  const past = await watch([new HarnessError('not yet'), `${emergency}\n`], 'now');
  expect([past.kept, past.check('boot-failed').findings]).toEqual([[emergency], []]);
  expect((await watch(['', `${emergency}\n`], 'now')).check('boot-failed').verdict).toBe('fail');
});

it('fails kernel-error for a panic, which no journal holds', async () => {
  const run = await watch(['[    2.000000] Kernel panic - not syncing: VFS: Unable to mount root fs\n']);
  expect(run.check('kernel-error').findings).toMatchObject([{ severity: 'fail', subject: 'node/services' }]);
});

it('skips boot-failed where no console is watched', () => {
  expect(play().check('boot-failed')).toMatchObject({ verdict: 'skipped' });
});
