import type { CheckResult, Finding } from '../history/judgement.js';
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
 * Has an evaluator give `unknown` for trouble during most of which other work starved the hypervisor. Trouble that outlasts
 * the load comes to fail, and load that comes later takes no failure back. A failure under less load than that names the load.
 */
export function allowForStarvation(evaluator: Evaluator, starvation: Starvation = createStarvation()): Evaluator {
  const contention = createContention();
  const firm = new Set<string>();
  let now = -Infinity;
  const keyOf = (id: string, { subject, from }: Finding): string => [id, subject, from].join('\n');

  function weigh(check: CheckResult): CheckResult {
    if (check.verdict !== 'fail' || ![...ofTime, ...evaluator.timed].includes(check.id)) return check;
    let reason: string | undefined;
    const findings = check.findings.map((finding): Finding => {
      const { severity, from, to } = finding;
      if (severity !== 'fail' || from === null) return finding;
      const span = [Date.parse(from), to === null ? now : Date.parse(to)] as const;
      const excuse = firm.has(keyOf(check.id, finding)) ? undefined : starvation.during(...span);
      reason ??= excuse;
      if (excuse !== undefined) return { ...finding, severity: 'warn', likelyCause: excuse };
      const likelyCause = finding.likelyCause ?? contention.during(...span);
      return likelyCause === undefined ? finding : { ...finding, likelyCause };
    });
    if (findings.some(({ severity }) => severity === 'fail')) return { ...check, findings };
    // Failures that were left out cannot be weighed.
    if (check.findings.filter(({ severity }) => severity === 'fail').length >= findingsKept) return check;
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
      evaluator.observe(observation);
      now = Math.max(now, observation.at);
      if (observation.kind !== 'load') return;
      contention.observe(observation);
      if (!starvation.observe(observation)) return;
      for (const { id, findings } of judgement().checks) {
        for (const finding of findings) if (finding.severity === 'fail') firm.add(keyOf(id, finding));
      }
    },
  };
}
