import { isoTime } from '../history/clock.js';
import type { Finding } from '../history/judgement.js';
import type { GapObservation, Millis, Observation, SourceName } from '../history/observation.js';
import { formatDuration, MINUTE, SECOND } from '../support/units.js';
import type { Need } from './check.js';
import type { RunState } from './run-state.js';

/** A source takes a moment to notice that what it watches is back. */
const reconnectMs = MINUTE;
/** These are heard every few seconds, so a long silence is a gap even if none was recorded. */
const polled: readonly SourceName[] = ['api', 'etcd'];
const silenceMs = 30 * SECOND;
const noticeMs = 10 * SECOND;
/** Many short gaps may add up to this share of a run. */
const allowedShare = 0.05;
const gapsKept = 5;

interface Gap {
  readonly from: Millis;
  reason: string | undefined;
  /** The part of it that neither the plan nor the cluster's own state explains. */
  ms: number;
}

interface SourceCoverage {
  readonly source: SourceName;
  readonly subject: string;
  readonly isPolled: boolean;
  heardAt?: Millis;
  gap?: Gap;
  /** Why it could last not be reached. */
  error?: string;
  longestMs: number;
  totalMs: number;
  readonly warnings: Finding[];
}

/** Whether a run's sources saw enough for a verdict. */
export interface Coverage {
  elapse(to: Millis): void;
  observe(observation: Observation): void;
  /** `doubt` says why the evidence is not enough. */
  of(needs: readonly Need[], allowedMs: number): { doubt: string | undefined; warnings: Finding[] };
}

export function createCoverage(runState: RunState): Coverage {
  const watches = new Map<string, SourceCoverage>();
  const membersDown = new Set<string>();
  let judgedMs = 0;

  function coverageOf(source: SourceName, subject: string): SourceCoverage {
    const key = `${source}/${subject}`;
    const known = watches.get(key);
    if (known) return known;
    const watch = { source, subject, isPolled: polled.includes(source), longestMs: 0, totalMs: 0, warnings: [] };
    watches.set(key, watch);
    return watch;
  }

  function explained({ source, subject }: SourceCoverage): boolean {
    if (source === 'api') return false;
    // A node that is away is for other checks to tell, and probes that fall silent for their own.
    if (source === 'probe-log' && subject !== 'deployment') return true;
    if (source === 'alerts')
      return runState.apiFailing(reconnectMs) || !!(runState.disruption(reconnectMs) ?? runState.phase('workload'));
    if (source === 'objects') return runState.apiFailing(reconnectMs) || runState.controlPlaneAway(reconnectMs);
    return runState.underMaintenance(subject, reconnectMs) || (source === 'etcd-log' && membersDown.has(subject));
  }

  function close(watch: SourceCoverage, at: Millis, filled: boolean): void {
    const { gap } = watch;
    watch.heardAt = at;
    watch.gap = undefined;
    if (!gap) return;
    if (!filled) watch.totalMs += gap.ms;
    if (!filled) watch.longestMs = Math.max(watch.longestMs, gap.ms);
    if (gap.ms > noticeMs && watch.warnings.length < gapsKept) watch.warnings.push(warning(watch, gap, at, filled));
  }

  function observeGap({ source, subject, state, reason, filled = false, at }: GapObservation): void {
    const watch = coverageOf(source, subject);
    if (state === 'closed') close(watch, at, filled);
    else if (watch.gap) watch.error = watch.gap.reason = reason;
    else watch.gap = { from: at, reason, ms: 0 };
  }

  function doubtOf(watch: SourceCoverage, allowedMs: number): string | undefined {
    const name = `${watch.source}/${watch.subject}`;
    if (watch.heardAt === undefined) return `${name} was never reached${watch.error ? `: ${watch.error}` : ''}`;
    const openMs = watch.gap?.ms ?? 0;
    const longestMs = Math.max(watch.longestMs, openMs);
    if (longestMs > allowedMs) {
      return `${name} was not seen for ${formatDuration(longestMs)} (allowance ${formatDuration(allowedMs)})`;
    }
    const totalMs = watch.totalMs + openMs;
    if (totalMs <= Math.max(allowedMs, allowedShare * judgedMs)) return undefined;
    return `${name} was not seen for ${formatDuration(totalMs)} of ${formatDuration(judgedMs)}`;
  }

  return {
    elapse(to) {
      if (runState.settingUp) return;
      judgedMs += to - runState.now;
      for (const watch of watches.values()) {
        const { heardAt = to } = watch;
        if (watch.isPolled && !watch.gap && to - heardAt > silenceMs) {
          watch.gap = { from: heardAt, reason: 'it fell silent', ms: runState.now - heardAt };
        }
        if (watch.gap && !explained(watch)) watch.gap.ms += to - runState.now;
      }
    },
    observe(observation) {
      const { kind } = observation;
      if (kind === 'gap') observeGap(observation);
      else if (kind === 'api-probe') close(coverageOf('api', 'endpoint'), observation.at, false);
      else if (kind === 'etcd-status') {
        close(coverageOf('etcd', observation.member), observation.at, false);
        if (observation.state === 'down') membersDown.add(observation.member);
        else membersDown.delete(observation.member);
      }
    },
    of(needs, allowedMs) {
      const doubts: (string | undefined)[] = [];
      const warnings: Finding[] = [];
      for (const need of needs) {
        const found = [...watches].filter(([key, { source }]) => key === need || source === need);
        if (found.length === 0) doubts.push(`${need} was never reached`);
        for (const [, watch] of found) {
          doubts.push(doubtOf(watch, allowedMs));
          warnings.push(...watch.warnings);
          if (watch.gap && watch.gap.ms > noticeMs) warnings.push(warning(watch, watch.gap, undefined, false));
        }
      }
      return { doubt: doubts.find((doubt) => doubt !== undefined), warnings };
    },
  };
}

function warning({ source, subject }: SourceCoverage, gap: Gap, to: Millis | undefined, filled: boolean): Finding {
  return {
    severity: 'warn',
    subject: `gap/${source}/${subject}`,
    from: isoTime(gap.from),
    to: to === undefined ? null : isoTime(to),
    summary: `kept the harness from watching for ${formatDuration(gap.ms)}${filled ? ', and was filled in later' : ''}`,
    ...(gap.reason !== undefined && { details: [gap.reason] }),
    evidence: [],
  };
}
