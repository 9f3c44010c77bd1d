import type { Millis } from '../../history/observation.js';
import type { ProbeObservation } from '../../history/probe.js';
import type { RunContext } from '../../history/run-context.js';
import { formatDuration, SECOND } from '../../support/units.js';

type Probe = Pick<ProbeObservation, 'name' | 'node' | 'peer'>;

export interface Reporter {
  (probe: Probe, state: ProbeObservation['state'], error?: string, tookMs?: number): void;
  /** None of the probes that were reported is heard from any longer. */
  silence(): void;
}

/** An error's text may change with every try. */
const repeatMs = 10 * SECOND;

/** Emits a probe's state when it changes, so that a long soak's history does not hold every sample. */
export function createReporter({ emit, now }: RunContext): Reporter {
  const told = new Map<string, Probe & { state: string; error?: string; at: Millis }>();
  const report = (probe: Probe, state: ProbeObservation['state'], error?: string, tookMs?: number): void => {
    const key = `${probe.name} ${probe.peer}`;
    const last = told.get(key);
    if (last?.state === state && (last.error === error || now() - last.at < repeatMs)) return;
    told.set(key, { ...probe, state, error, at: now() });
    emit({ kind: 'probe', ...probe, state, error: error?.slice(0, 500), tookMs: state === 'ok' ? undefined : tookMs });
  };
  const silence = (): void => told.forEach(({ name, node, peer }) => report({ name, node, peer }, 'unknown'));
  return Object.assign(report, { silence });
}

/** Kubernetes' own objective for a write is 1 s at the 99th percentile. Each request here also opens a connection. */
const slowMs = 1.5 * SECOND;

/** Times a request, which gives why it failed if it did. `what` names it in the report of a slow one. */
export async function timed(
  what: string,
  scale: number,
  request: () => Promise<string | undefined>,
): Promise<[state: 'ok' | 'slow' | 'failed', error?: string, tookMs?: number]> {
  const began = performance.now();
  const error = await request();
  const tookMs = Math.round(performance.now() - began);
  if (error !== undefined) return ['failed', error, tookMs];
  return tookMs > slowMs * scale ? ['slow', `${what} took ${formatDuration(tookMs)}`, tookMs] : ['ok'];
}
