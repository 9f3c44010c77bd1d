import type { LoadObservation, Millis } from './observation.js';
import type { CaseRecord } from './run-record.js';

/** When the hypervisor ran out of memory, or of room for the guests' disks. */
export interface Exhaustion {
  observe(load: LoadObservation): void;
  /** The reason, if it may have run out by this time. That is so from the last sample that still showed some left. */
  explains(at: Millis): string | undefined;
}

const reason = "the hypervisor may already have run out of memory, or of room for the guests' disks";

export function createExhaustion(): Exhaustion {
  let fitAt = -Infinity;
  let isFull = false;
  return {
    observe({ at, full }) {
      isFull ||= full === true;
      if (!isFull) fitAt = at;
    },
    explains: (at) => (isFull && at > fitAt ? reason : undefined),
  };
}

/** A phase or a test that failed as the hypervisor ran out has no verdict. */
export function excuseCase<Case extends CaseRecord>(exhaustion: Exhaustion, record: Case): Case {
  const { outcome, startedAt, durationMs, message = '' } = record;
  const why = outcome === 'failed' ? exhaustion.explains(Date.parse(startedAt) + durationMs) : undefined;
  return why === undefined ? record : { ...record, outcome: 'error', message: `${why}\n  ${message}` };
}
