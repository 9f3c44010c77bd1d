import type { Origin } from './observation.js';

export type CheckVerdict = 'pass' | 'warn' | 'fail' | 'unknown' | 'skipped';
export type Verdict = 'pass' | 'fail' | 'unknown';

export interface Finding {
  readonly severity: 'warn' | 'fail';
  /** `node/master-1`, `image/registry.test/app:1`. With `from`, it identifies the finding as it grows. */
  readonly subject: string;
  /** ISO 8601 in UTC; null where the evidence has no clock. */
  readonly from: string | null;
  /** Null while the trouble goes on. */
  readonly to: string | null;
  /** One line, with the value seen and the limit. */
  readonly summary: string;
  /** Further lines: what blocks, whom it affects. */
  readonly details?: readonly string[];
  readonly likelyCause?: string;
  /** Set on a failure that became a warning. */
  readonly excused?: { readonly by: 'suite' } | { readonly by: 'known-issue'; readonly link: string };
  readonly evidence: readonly Origin[];
}

export interface CheckResult {
  readonly id: string;
  readonly verdict: CheckVerdict;
  /** Why it is `unknown` or `skipped`. */
  readonly reason?: string;
  readonly findings: readonly Finding[];
}

/** What `analyze --json` prints. */
export interface Judgement {
  readonly version: 1;
  readonly verdict: Verdict;
  readonly checks: readonly CheckResult[];
}
