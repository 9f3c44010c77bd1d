import { isoTime } from '../history/clock.js';
import type { Finding } from '../history/judgement.js';
import { formatDuration, SECOND } from '../support/units.js';
import type { Scene } from './scene.js';
import type { Trouble, TroubleRules } from './troubles.js';

/** The parts of a summary that depend on how the trouble was weighed. */
export interface Phrases {
  /** `has been` or `was`. */
  readonly was: string;
  /** `for 10m02s (limit 10m)`. */
  readonly span: string;
}

interface State {
  readonly ongoing: boolean;
  readonly lenient: boolean;
}

interface Weight {
  readonly failed: boolean;
  readonly lastedMs: number;
  readonly span: string;
}

/** The finding that a trouble amounts to, if any. */
export function assess<Data>(
  trouble: Trouble<Data>,
  rules: TroubleRules<Data>,
  scene: Scene,
  state: State,
): Finding | undefined {
  const { ongoing } = state;
  const { failed, lastedMs, span } = scene.cluster ? weighInRun(trouble, rules) : weighSaved(trouble, rules, state);
  const noticeMs = typeof rules.noticeMs === 'function' ? rules.noticeMs(trouble) : (rules.noticeMs ?? 0);
  const explained = scene.cluster && trouble.spent.counts === 0 && trouble.standing !== 'counts';
  // A run shows a warning as soon as there is one, and a length of nothing is no news.
  const nascent = scene.cluster && rules.limitMs !== undefined && lastedMs < SECOND;
  if (!failed && (explained || nascent || lastedMs < noticeMs)) return undefined;
  const {
    summary,
    details = [],
    likelyCause,
  } = rules.describe(trouble, {
    was: scene.cluster && ongoing ? 'has been' : 'was',
    span,
  });
  return {
    severity: failed && !trouble.tolerated ? 'fail' : 'warn',
    subject: trouble.subject,
    from: isoTime(trouble.from),
    to: ongoing ? null : isoTime(trouble.last),
    summary,
    ...(details.length > 0 && { details }),
    ...(likelyCause !== undefined && { likelyCause }),
    ...(failed && trouble.tolerated && { excused: { by: 'suite' } }),
    evidence: [...trouble.evidence],
    ...(trouble.evidenceOmitted > 0 && { evidenceOmitted: trouble.evidenceOmitted }),
  };
}

/** A run knows what was planned, so trouble that passes its limit fails for good. */
function weighInRun<Data>({ spent, fatal }: Trouble<Data>, { limitMs, plannedMs }: TroubleRules<Data>): Weight {
  const over = spent.counts > (limitMs ?? Infinity);
  if (!over && spent.planned > (plannedMs ?? Infinity)) {
    const span = `for ${formatDuration(spent.planned)} of planned work${limit(plannedMs)}`;
    return { failed: true, lastedMs: spent.planned, span };
  }
  const span =
    fatal && !over
      ? lasting(spent.counts + spent.planned + spent.excused)
      : `${lasting(spent.counts)}${limit(limitMs)}`;
  return { failed: fatal || over, lastedMs: spent.counts, span };
}

/** Other evidence does not tell an install or a reboot from an outage, so trouble that cleared is a warning. */
function weighSaved<Data>(trouble: Trouble<Data>, rules: TroubleRules<Data>, { ongoing, lenient }: State): Weight {
  const limitMs = trouble.standing === 'planned' ? rules.plannedMs : rules.limitMs;
  const lastedMs = (ongoing && trouble.lapsesAt === Infinity ? trouble.evidenceEnds : trouble.last) - trouble.from;
  const over = lastedMs > (limitMs ?? Infinity);
  const clear = trouble.clear && trouble.standing === 'counts' && !(lenient && lastedMs > 0);
  const failed = trouble.fatal || (ongoing && (over || clear));
  const length = `for ${formatDuration(lastedMs)}`;
  if (!ongoing) return { failed, lastedMs, span: `${lastedMs > 0 ? length : 'briefly'}, which cleared` };
  const span = `${lastedMs > 0 ? `${length}, up to` : 'at'} the end of the evidence`;
  return { failed, lastedMs, span: failed && !over ? span : `${span}${limit(limitMs)}` };
}

function lasting(ms: number): string {
  return ms < SECOND ? 'for a moment' : `for ${formatDuration(ms)}`;
}

function limit(ms: number | undefined): string {
  if (ms === 0) return ' (none is allowed)';
  return ms === undefined ? '' : ` (limit ${formatDuration(ms)})`;
}
