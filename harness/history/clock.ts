import type { Millis } from './observation.js';

/*
 * Saved evidence does not always say when it is from. Such times are put where no cluster ever ran, so that they can
 * be ordered and subtracted like any other, and told apart when they are shown.
 */

/** For times with a day but no year, as in syslog. It is a leap year, so that every day exists. */
export const unknownYear = 1972;

const firstDay = Date.UTC(unknownYear - 1, 0);
const firstRealYear = Date.UTC(unknownYear + 8, 0);

/** False for an uptime, a time of day, or an age counted back from zero. */
export function hasDay(at: Millis): boolean {
  return at >= firstDay;
}

export function hasYear(at: Millis): boolean {
  return at >= firstRealYear;
}

export function isoTime(at: Millis): string | null {
  return hasDay(at) ? new Date(at).toISOString() : null;
}

/** `2026-01-02 03:04:05Z`, or `Jan 02 03:04:05` where the evidence names no year. */
export function readableTime(iso: string): string {
  const date = new Date(iso);
  if (hasYear(date.getTime())) return `${iso.slice(0, 10)} ${iso.slice(11, 19)}Z`;
  return `${date.toUTCString().slice(8, 11)} ${iso.slice(8, 10)} ${iso.slice(11, 19)}`;
}

/** For sorting by `from`. What has no clock comes last. */
export function earlierFirst(a: { readonly from: string | null }, b: { readonly from: string | null }): number {
  if (a.from === b.from) return 0;
  return b.from === null || (a.from !== null && a.from < b.from) ? -1 : 1;
}

export interface Probe {
  readonly at: Millis;
  readonly tookMs?: number;
}

/** A probe is recorded when it ends, which keeps the history in order. An outage runs from when it was sent. */
export function sentAt({ at, tookMs = 0 }: Probe): Millis {
  return at - tookMs;
}
