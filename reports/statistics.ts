import hypergeometricPmf from '@stdlib/stats-base-dists-hypergeometric-pmf';
import binomialTest from '@stdlib/stats-binomial-test';

export interface Rate {
  readonly value: number;
  readonly low: number;
  readonly high: number;
}

export interface Sample {
  readonly failed: number;
  readonly runs: number;
}

/** `failed / runs` with its exact (Clopper-Pearson) 95% interval; null when there were no runs. */
export function rateOf(failed: number, runs: number): Rate | null {
  if (runs === 0) return null;
  // Only the interval is wanted. Testing against the observed rate spares the library its search for a p-value.
  const [low = 0, high = 1] = binomialTest(failed, runs, { p: failed / runs }).ci;
  return { value: failed / runs, low, high };
}

/** `10%`, `26.5%`, `0.03%`. Only 0 and 1 themselves read as `0%` and `100%`. */
export function percent(share: number): string {
  const fromEdge = Math.min(share, 1 - share) * 100;
  const decimals = fromEdge > 0 ? Math.max(1, Math.ceil(-Math.log10(fromEdge))) : 0;
  return `${Number((share * 100).toFixed(decimals))}%`;
}

/** `3 of 30 failed: 10%, 95% interval 2.1% to 26.5%`. */
export function describeRate(failed: number, runs: number): string {
  const rate = rateOf(failed, runs);
  if (rate === null) return 'no run had a verdict';
  return `${failed} of ${runs} failed: ${percent(rate.value)}, 95% interval ${percent(rate.low)} to ${percent(rate.high)}`;
}

/** The p-value of Fisher's exact test, one-sided, that `b` fails more often than `a`. */
export function fisherTest(a: Sample, b: Sample): number {
  // The terms are summed here because the library's own cdf returns 0 for 1 far in the upper tail.
  let sum = 0;
  for (let inA = 0; inA <= a.failed; inA += 1) {
    sum += hypergeometricPmf(inA, a.runs + b.runs, a.failed + b.failed, a.runs);
  }
  return Math.min(1, sum);
}
