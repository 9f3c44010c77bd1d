import type { CheckResult, Finding } from '../history/judgement.js';
import { MINUTE, SECOND } from '../support/units.js';

/** Sources notice one event a few seconds apart, so a cause can seem to follow its effect. */
const skewMs = 10 * SECOND;
/** An effect can show a little after its cause has cleared. */
const lagMs = MINUTE;

/** Gives each finding without a likely cause the trouble of another check that was going on when it began. */
export function withCauses(
  result: CheckResult,
  causes: readonly string[],
  results: readonly CheckResult[],
): CheckResult {
  if (result.findings.length === 0) return result;
  const suspects = causes
    .flatMap((id) => results.find((other) => other.id === id)?.findings.map((finding) => ({ id, finding })) ?? [])
    .filter(({ finding }) => !isGap(finding))
    .sort((a, b) => Number(b.finding.severity === 'fail') - Number(a.finding.severity === 'fail'));
  const explain = (effect: Finding): Finding => {
    if (effect.likelyCause !== undefined || isGap(effect)) return effect;
    const cause = suspects.find(({ finding }) => precedes(finding, effect));
    if (!cause) return effect;
    return { ...effect, likelyCause: `${cause.finding.subject} ${cause.finding.summary}; see ${cause.id}` };
  };
  return { ...result, findings: result.findings.map(explain) };
}

function isGap({ subject }: Finding): boolean {
  return subject.startsWith('gap/');
}

function precedes(cause: Finding, effect: Finding): boolean {
  if (cause.from === null || effect.from === null) return false;
  const began = Date.parse(effect.from);
  // A warning that came later is more likely another effect.
  const latest = began + (cause.severity === 'fail' ? skewMs : 0);
  return Date.parse(cause.from) <= latest && (cause.to === null || Date.parse(cause.to) >= began - lagMs);
}
