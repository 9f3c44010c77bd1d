import { expect, test, vi } from 'vitest';
import { DAY } from '../../../harness/support/units.js';
import { all, sleep, TimeoutError, waitFor } from '../../../harness/support/wait.js';

const reason = new Error('interrupted');

test("sleep rejects with the signal's own reason", async () => {
  await expect(sleep(DAY, AbortSignal.abort(reason))).rejects.toBe(reason);
});

test("a sleep that is too long for one of Node's timers does not end at once", async () => {
  const stop = new AbortController();
  const sleeping = sleep(30 * DAY, stop.signal);
  expect(await Promise.race([sleeping.then(() => 'long'), sleep(5).then(() => 'short')])).toBe('short');
  stop.abort(reason);
  await expect(sleeping).rejects.toBe(reason);
});

test('waitFor tries until an attempt succeeds', async () => {
  const attempt = vi
    .fn()
    .mockRejectedValueOnce(new Error('a'))
    .mockRejectedValueOnce(new Error('b'))
    .mockResolvedValue(7);
  expect(await waitFor('the API', { timeoutMs: DAY, everyMs: 0 }, attempt)).toBe(7);
  expect(attempt).toHaveBeenCalledTimes(3);
});

test('a timeout says what it waited for, for how long and what it last saw', async () => {
  const waiting = waitFor('the API', { timeoutMs: 0 }, () => Promise.reject(new Error('connection refused')));
  await expect(waiting).rejects.toBeInstanceOf(TimeoutError);
  await expect(waiting).rejects.toThrow('waited 0ms for the API; last saw: connection refused');
});

test('an interruption is not reported as a timeout', async () => {
  const stop = new AbortController();
  const waiting = waitFor('the API', { timeoutMs: 0, signal: stop.signal }, async () => {
    stop.abort(reason);
    throw new Error('connection closed');
  });
  await expect(waiting).rejects.toBe(reason);
});

test('all gives results in order, and the first failure only once every task has ended', async () => {
  expect(await all([sleep(1).then(() => 'a'), Promise.resolve('b')])).toEqual(['a', 'b']);
  const late = vi.fn().mockRejectedValue(new Error('later'));
  await expect(all([sleep(1).then(late), Promise.reject(reason)])).rejects.toBe(reason);
  expect(late).toHaveBeenCalled();
});
