import type { CheckResult, Finding, Judgement, Verdict } from '../harness/history/judgement.js';
import type { RunRecord } from '../harness/history/run-record.js';
import { whyIncomplete } from './run-facts.js';

export const verdictWords: Readonly<Record<Verdict, string>> = {
  pass: 'Passed',
  fail: 'Failed',
  unknown: 'No verdict',
};

/** Something that went wrong: a check's finding, or a phase or test that failed. */
export interface Trouble {
  /** The check's id, or the name of the phase or test. */
  readonly name: string;
  readonly kind: 'check' | 'phase' | 'test';
  readonly at: string | null;
  readonly text: string;
  readonly finding?: Finding;
}

/** Every failure, in the order in which they began. A phase or test counts from its end, when it was known to fail. */
export function troublesOf(judgement: Judgement, run?: RunRecord): Trouble[] {
  const found = judgement.checks.flatMap(({ id, findings }) =>
    findings
      .filter(({ severity }) => severity === 'fail')
      .map((finding): Trouble => ({ name: id, kind: 'check', at: finding.from, text: finding.summary, finding })),
  );
  const cases = (['phase', 'test'] as const).flatMap((kind) =>
    (run?.[`${kind}s`] ?? [])
      .filter(({ outcome }) => outcome === 'failed')
      .map(({ name, startedAt, durationMs, message }): Trouble => {
        const at = new Date(Date.parse(startedAt) + durationMs).toISOString();
        return { name, kind, at, text: message ?? 'failed' };
      }),
  );
  const time = ({ at }: Trouble): number => (at === null ? Number.MAX_VALUE : Date.parse(at));
  return [...found, ...cases].sort((a, b) => time(a) - time(b));
}

/** What keeps a run or saved evidence from a full verdict. */
export function doubtsOf(judgement: Judgement, run?: RunRecord): string[] {
  const faults = [...(run?.phases ?? []), ...(run?.tests ?? [])].filter(({ outcome }) => outcome === 'error');
  const unjudged = new Map<string, CheckResult['id'][]>();
  for (const { id, verdict, reason = 'not enough evidence' } of judgement.checks) {
    if (verdict === 'unknown') unjudged.set(reason, [...(unjudged.get(reason) ?? []), id]);
  }
  return [
    ...faults.map(({ name, message }) => `${name}: ${message ?? 'the host or the harness failed'}`),
    ...(run ? whyIncomplete(run) : []),
    ...[...unjudged].map(([reason, ids]) => `${ids.join(', ')}: ${reason}`),
  ];
}
