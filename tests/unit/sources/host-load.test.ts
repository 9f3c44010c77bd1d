// A host cannot be run out of memory for a test, so its answer is canned. The source and the judge are real.
import { expect, test } from 'vitest';
import { createEvaluator } from '../../../harness/checks/evaluator.js';
import { defaultSettings } from '../../../harness/checks/settings.js';
import { hostLoad, HostUnfitError } from '../../../harness/sources/host-load.js';
import { GiB } from '../../../harness/support/units.js';
import { play } from '../checks/script.js';

const answer = (readings, room = GiB) => ({
  stdout: [`2 ${room} 0.5`, ...readings.map((each) => `MemAvailable:   ${each * 1024} kB`)].join('\n'),
});

/**
 * Records one sample of a host that shows so many MiB of available memory, and stops. `later` is the host's answer from
 * then on. Gives the samples, and what the source ends with.
 */
async function sample(readings, room, later = () => answer(readings, room)) {
  const stopper = new AbortController();
  const host = { name: 'lab', run: async () => (stopper.signal.aborted ? later() : answer(readings, room)) };
  const loads = [];
  const emit = (observation) => {
    if (observation.kind !== 'load') return;
    loads.push(observation);
    stopper.abort();
  };
  const source = hostLoad(host, async () => '/disks', { virsh: [], uuids: [] });
  const error = await source({ signal: stopper.signal, now: Date.now, emit }).catch((thrown) => thrown);
  return { loads, error };
}

test.for([
  [[90, 900], GiB, 'lab has only 90MiB of memory available, and a run needs 256MiB to spare'],
  [[900, 90], GiB, 'lab has only 90MiB of memory available, and a run needs 256MiB to spare'],
  [[900, 900], GiB / 1024, "lab has only 1MiB free for the guests' disks in /disks"],
])('a host that has run out ends the run with the figures (%#)', async ([readings, room, message]) => {
  const { error } = await sample(readings, room);
  expect([error instanceof HostUnfitError, error.message]).toEqual([true, message]);
});

test.for([
  ['has no room left', () => answer([900], 0), [undefined, true], /only 0B free/],
  ['has no memory left', () => answer([90]), [undefined, true], /only 90MiB of memory/],
  ['is as it was', () => answer([900]), [undefined], /^$/],
  ['does not answer', () => Promise.reject(new Error('gone')), [undefined], /^$/],
])('a recording that stops between two samples looks once more at a host that %s', async ([, later, fulls, said]) => {
  const { loads, error } = await sample([900], GiB, later);
  expect([loads.map(({ full }) => full), error?.message ?? '']).toEqual([fulls, expect.stringMatching(said)]);
});

test.for([
  [[90], false],
  [[256], true],
  [[], true],
])("after a sample of %j MiB, an out-of-memory kill is the cluster's: %s", async ([readings, isOwn]) => {
  const { loads, error } = await sample(readings);
  const run = play();
  run.wait(10);
  const { at } = run.history.at(-1);
  const kill = { kind: 'signal', signal: 'oom-kill', node: 'master-0', object: 'etcd', at };
  const origin = { source: 'journal.log', line: 1, text: 'Killed process 1 (etcd)' };
  const judge = createEvaluator(defaultSettings);
  for (const each of [...run.history, { ...loads[0], at }, { ...kill, origin }]) judge.observe(each);
  const { verdict } = judge.judgement().checks.find(({ id }) => id === 'oom-killed');
  expect([verdict === 'fail', error === undefined]).toEqual([isOwn, isOwn]);
});
