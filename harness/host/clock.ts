import { SECOND } from '../support/units.js';
import type { Host } from './host.js';

/** How far a machine's clock is ahead of `now`. */
export async function clockAhead(host: Host, now: () => number, signal?: AbortSignal): Promise<number> {
  const before = now();
  const theirs = Number((await host.run(['date', '+%s%3N'], { signal, timeoutMs: 30 * SECOND })).stdout);
  const after = now();
  // It read its clock at some moment between the two, so any value between them is as good as right.
  return theirs - Math.max(before, Math.min(after, theirs));
}
