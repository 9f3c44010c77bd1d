import type { Millis } from '../history/observation.js';
import { MINUTE } from '../support/units.js';

const windowMs = 30 * MINUTE;
const shortestMs = 3 * MINUTE;
const sampleMs = 10_000;
const parts = 3;

/**
 * How fast a value is falling, per millisecond, from its samples as they come. It is the slowest fall of three
 * stretches, so that one big download is no trend, and it is 0 until there are a few minutes to go by.
 */
export function createFall(): (at: Millis, value: number) => number {
  const samples: { at: Millis; value: number }[] = [];
  return (at, value) => {
    if (at - (samples.at(-1)?.at ?? -Infinity) >= sampleMs) samples.push({ at, value });
    while (samples[0] && at - samples[0].at > windowMs) samples.shift();
    if (samples.length <= parts || at - (samples[0]?.at ?? at) < shortestMs) return 0;
    const mark = (part: number): { at: Millis; value: number } =>
      samples[Math.round(((samples.length - 1) * part) / parts)] ?? { at, value };
    const falls = Array.from({ length: parts }, (_, part) => {
      const [from, to] = [mark(part), mark(part + 1)];
      return (from.value - to.value) / (to.at - from.at);
    });
    return Math.max(0, Math.min(...falls));
  };
}
