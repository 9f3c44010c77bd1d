import { getEventListeners } from 'node:events';
import { expect, test, vi } from 'vitest';
import { DAY } from '../../../harness/support/units.js';
import { TimeoutError, withDeadline } from '../../../harness/support/wait.js';
import { never } from './helpers.js';

const reason = new Error('interrupted');
const hang = (signal) => new Promise((_, reject) => signal.addEventListener('abort', () => reject(new Error('reset'))));

test('at the deadline the work is stopped, and the error names what was waited for', async () => {
  const error = await withDeadline('the API', { timeoutMs: 1 }, hang).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TimeoutError);
  expect(error.message).toBe('waited 1ms for the API');
});

test("an interruption gives its own reason, and not the work's error", async () => {
  const stop = new AbortController();
  const waiting = withDeadline('the API', { timeoutMs: DAY, signal: stop.signal }, hang);
  stop.abort(reason);
  await expect(waiting).rejects.toBe(reason);
});

test('no work starts after an interruption', async () => {
  const work = vi.fn();
  const signal = AbortSignal.abort(reason);
  await expect(withDeadline('the API', { timeoutMs: DAY, signal }, work)).rejects.toBe(reason);
  expect(work).not.toHaveBeenCalled();
});

test('work that ends by itself leaves nothing on the outer signal', async () => {
  const options = { timeoutMs: DAY, signal: never() };
  expect(await withDeadline('the API', options, async () => 7)).toBe(7);
  await expect(withDeadline('the API', options, () => Promise.reject(reason))).rejects.toBe(reason);
  expect(getEventListeners(options.signal, 'abort')).toEqual([]);
});
