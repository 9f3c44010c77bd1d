import { UsageError } from './errors.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;
export const TiB = 1024 * GiB;

const bareNumber = /^\d+(\.\d+)?$/;

const durationUnits: readonly (readonly [RegExp, number])[] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(d|days?)$/, DAY],
  [/^(w|weeks?)$/, 7 * DAY],
];

/** `90s`, `1h30m` or `2 hours` in milliseconds. */
export function parseDuration(text: string): number {
  const typed = text.trim().toLowerCase();
  if (bareNumber.test(typed)) throw new UsageError(`${typed} has no unit; write ${typed}s, ${typed}m or ${typed}h`);
  const wrong = new UsageError(`"${text}" is not a duration; write it like 90s, 10m or 1h30m`);
  if (typed.length > 64 || !/^(\d+(\.\d+)?\s*[a-z]+\s*)+$/.test(typed)) throw wrong;
  let total = 0;
  for (const [, amount, unit = ''] of typed.matchAll(/([\d.]+)\s*([a-z]+)/g)) {
    const factor = durationUnits.find(([spelling]) => spelling.test(unit))?.[1];
    if (factor === undefined) throw wrong;
    total += Number(amount) * factor;
  }
  if (total > Number.MAX_SAFE_INTEGER) throw wrong;
  return Math.round(total);
}

/** `4ms`, `2.5s`, `10m02s`, `1h30m`: the two largest units, which is what a reader takes in. */
export function formatDuration(ms: number): string {
  if (Math.round(ms) < SECOND) return `${Math.round(ms)}ms`;
  if (ms < 10 * SECOND) return `${Number((ms / SECOND).toFixed(1))}s`;
  const seconds = Math.round(ms / SECOND);
  if (seconds < 60) return `${seconds}s`;
  const pair = (large: number, largeUnit: string, small: number, smallUnit: string): string =>
    `${Math.floor(large)}${largeUnit}${small >= 1 ? `${String(Math.floor(small)).padStart(2, '0')}${smallUnit}` : ''}`;
  if (seconds < 3600) return pair(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 2 * 86400) return pair(seconds / 3600, 'h', (seconds % 3600) / 60, 'm');
  return pair(seconds / 86400, 'd', (seconds % 86400) / 3600, 'h');
}

/** A size in bytes. `G`, `Gi` and `GiB` are binary; `GB` is decimal. */
export function parseSize(text: string): number {
  const typed = text.trim();
  if (bareNumber.test(typed)) throw new UsageError(`${typed} has no unit; write ${typed}GiB or ${typed}MiB`);
  const [, amount, prefix = '', suffix = ''] = /^(\d+(?:\.\d+)?)\s*([kmgt])(ib|i|b|)$/.exec(typed.toLowerCase()) ?? [];
  const bytes = Math.round(Number(amount) * (suffix === 'b' ? 1000 : 1024) ** ('kmgt'.indexOf(prefix) + 1));
  if (Number.isSafeInteger(bytes)) return bytes;
  throw new UsageError(`"${text}" is not a size; write it like 512MiB, 16GiB or 100GB`);
}

/** `16GiB`, `14.9GiB`. */
export function formatSize(bytes: number): string {
  // What would round to 1024 of one unit is 1 of the next.
  const reaches = (size: number): boolean => bytes >= size * (1023.95 / 1024);
  const [unit, factor] = Object.entries({ TiB, GiB, MiB, KiB }).find(([, size]) => reaches(size)) ?? ['B', 1];
  return `${Number((bytes / factor).toFixed(1))}${unit}`;
}

/** `3h ahead of` or `5m behind`, to the second. */
export function describeSkew(aheadMs: number): string {
  return `${formatDuration(Math.round(Math.abs(aheadMs) / SECOND) * SECOND)} ${aheadMs > 0 ? 'ahead of' : 'behind'}`;
}
