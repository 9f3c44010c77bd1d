import type { Origin } from '../harness/history/observation.js';

/** `kubelet.log:12`. */
export function placeOf({ source, line }: Origin): string {
  return line === undefined ? source : `${source}:${line}`;
}

/** At most `length` characters, ending in an ellipsis if some were dropped. */
export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

export function firstLine(text: string): string {
  return text.trim().split('\n', 1)[0] ?? '';
}

/** `2026-01-02 03:04:05`, in UTC. */
export function dateTime(when: number | string): string {
  return new Date(when).toISOString().slice(0, 19).replace('T', ' ');
}

/** Orders names as people do: `master-2` before `master-10`. */
export const byName = new Intl.Collator('en', { numeric: true }).compare;
