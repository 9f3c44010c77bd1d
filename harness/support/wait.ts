import { setTimeout as delay } from 'node:timers/promises';
import { HarnessError, messageOf } from './errors.js';
import { formatDuration } from './units.js';

/** Something did not happen in time. */
export class TimeoutError extends HarnessError {
  override readonly name = 'TimeoutError';
  constructor(what: string, afterMs: number, lastSeen?: string) {
    super(`waited ${formatDuration(afterMs)} for ${what}${lastSeen ? `; last saw: ${lastSeen}` : ''}`);
  }
}

/** Rejects with the signal's own reason. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

export interface WaitOptions {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
  readonly everyMs?: number;
}

/** Tries `attempt` until it does not throw. What it throws is what the timeout reports as last seen. */
export async function waitFor<Result>(
  what: string,
  { timeoutMs, signal, everyMs = 500 }: WaitOptions,
  attempt: () => Promise<Result>,
): Promise<Result> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      if (performance.now() >= deadline) throw new TimeoutError(what, timeoutMs, messageOf(error));
    }
    await sleep(everyMs, signal);
  }
}
