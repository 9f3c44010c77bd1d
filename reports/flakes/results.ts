import type { Verdict } from '../../harness/history/judgement.js';

export interface TestId {
  readonly suite: string;
  readonly classname: string;
  readonly name: string;
}

/** What a test did in one run. `warned` and `knownIssue` vote as passed; the last three have no vote. */
export const outcomes = [
  'passed',
  'failed',
  'flaked',
  'warned',
  'knownIssue',
  'skipped',
  'unknown',
  'cutShort',
] as const;
export type Outcome = (typeof outcomes)[number];

/** A test's number and its outcome in four bytes, since a year of nightly runs has millions of them. */
export const ballot = (test: number, outcome: Outcome): number => test * 8 + outcomes.indexOf(outcome);
export const testOf = (cast: number): number => cast >>> 3;
export const outcomeOf = (cast: number): Outcome => outcomes[cast & 7] ?? 'unknown';

/** What only virtsoak's own runs have. */
export interface RunDetails {
  readonly id: string;
  /** The suite on its topology. */
  readonly setup: string;
  readonly topology: string;
  readonly release: string;
  readonly host: string;
  /** Why it did not pass: in words that other runs share, and in its own. */
  readonly cause?: { readonly shared: string; readonly own: string };
  /** The phases that passed. */
  readonly phases: readonly { readonly name: string; readonly durationMs: number }[];
}

export interface RunResult {
  readonly path: string;
  /** The file or folder to open for it. */
  readonly link: string;
  /** When it started or, if it does not say, when its files were written. */
  readonly at: number;
  readonly dated: boolean;
  readonly verdict: Verdict;
  readonly ballots: Uint32Array;
  readonly details?: RunDetails;
}

export interface KnownTest extends TestId {
  /** What its newest failure said. */
  readonly complaint?: { readonly run: RunResult; readonly message: string } | undefined;
}

export interface Unreadable {
  readonly path: string;
  readonly reason: string;
}

export interface Results {
  /** By their numbers in ballots. */
  readonly tests: readonly KnownTest[];
  /** Oldest first. */
  readonly runs: readonly RunResult[];
  readonly unreadable: readonly Unreadable[];
}

export const keyOf = ({ suite, classname, name }: TestId): string => JSON.stringify([suite, classname, name]);

/** Tools often repeat the suite as the classname. */
export function titleOf({ suite, classname, name }: TestId): string {
  return [...new Set([suite, classname].filter(Boolean)), name].join(' › ');
}

/** Items by a key, in the order in which the keys first appear. */
export function groupBy<Item>(items: Iterable<Item>, key: (item: Item) => string): [string, Item[]][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return [...groups];
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
}
