import { createExhaustion } from '../history/exhaustion.js';
import type { CheckResult, Finding, Judgement } from '../history/judgement.js';
import type { Millis } from '../history/observation.js';
import { createContention, createStarvation, type Starvation } from '../history/starvation.js';
import type { Evaluator } from './evaluator.js';
import { findingsKept } from './runner.js';

/** The built-in checks that fail because something took too long. A lack of CPU explains no other. */
const ofTime = [
  'api-unavailable',
  'csr-pending',
  'drain-stuck',
  'etcd-quorum',
  'etcd-slow',
  'leader-missing',
  'node-not-ready',
  'operator-degraded',
  'pod-stuck',
  'replicas-missing',
  'probe-failed',
  'upgrade-stuck',
];

/**
 * Has an evaluator give `unknown` for trouble that began as the hypervisor ran out of memory or room, or during most of which
 * other work starved it. Trouble that outlasts the load comes to fail, and load that comes later takes no failure back. A
 * failure under less load than that names the load.
 */
export function allowForHypervisor(evaluator: Evaluator, starvation: Starvation = createStarvation()): Evaluator {
  const contention = createContention();
  const exhaustion = createExhaustion();
  const firm = new Set<string>();
  /** Trouble of an install is no failure, however long it has lasted, until that install fails. */
  const failedAt = new Map<string, Millis>();
  let now = -Infinity;
  const keyOf = (id: string, { subject, from }: Finding): string => [id, subject, from].join('\n');
  const failuresIn = ({ checks }: Judgement): string[] =>
    checks.flatMap(({ id, findings }) =>
      findings.filter(({ severity }) => severity === 'fail').map((each) => keyOf(id, each)),
    );

  function weigh(check: CheckResult): CheckResult {
    if (check.verdict !== 'fail') return check;
    const isTimed = [...ofTime, ...evaluator.timed].includes(check.id);
    let reason: string | undefined;
    const findings = check.findings.map((finding): Finding => {
      const { severity, from, to } = finding;
      if (severity !== 'fail' || from === null) return finding;
      const span = [Date.parse(from), to === null ? now : Date.parse(to)] as const;
      const key = keyOf(check.id, finding);
      const excuse =
        exhaustion.explains(failedAt.get(key) ?? span[0]) ??
        (isTimed && !firm.has(key) ? starvation.during(...span) : undefined);
      reason ??= excuse;
      if (excuse !== undefined) return { ...finding, severity: 'warn', likelyCause: excuse };
      const likelyCause = finding.likelyCause ?? (isTimed ? contention.during(...span) : undefined);
      return likelyCause === undefined ? finding : { ...finding, likelyCause };
    });
    if (findings.some(({ severity }) => severity === 'fail')) return { ...check, findings };
    // Failures that were left out came later. Starvation may have been over by then, but running out is final.
    const hasOmitted = check.findings.filter(({ severity }) => severity === 'fail').length >= findingsKept;
    if (hasOmitted && exhaustion.explains(now) === undefined) return check;
    return { ...check, verdict: 'unknown', reason, findings };
  }

  const judgement: Evaluator['judgement'] = () => {
    const plain = evaluator.judgement();
    const checks = plain.checks.map(weigh);
    if (plain.verdict !== 'fail' || checks.some(({ verdict }) => verdict === 'fail')) return { ...plain, checks };
    return { ...plain, verdict: 'unknown', checks };
  };

  return {
    ...evaluator,
    judgement,
    observe(observation) {
      const earlier =
        observation.kind === 'phase' && observation.state === 'failed' && failuresIn(evaluator.judgement());
      evaluator.observe(observation);
      now = Math.max(now, observation.at);
      if (earlier)
        for (const key of failuresIn(evaluator.judgement())) if (!earlier.includes(key)) failedAt.set(key, now);
      if (observation.kind !== 'load') return;
      contention.observe(observation);
      exhaustion.observe(observation);
      if (starvation.observe(observation)) for (const key of failuresIn(judgement())) firm.add(key);
    },
  };
}
