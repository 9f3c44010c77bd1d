import type { Capability, Cluster, ClusterWith } from '../cluster/cluster.js';
import type { PhaseObservation, SourceName } from '../history/observation.js';
import type { RunContext } from '../history/run-context.js';
import { ContactError, type Host } from '../host/host.js';
import { HarnessError, isTransient, messageOf } from '../support/errors.js';
import { retry } from '../support/retry.js';
import { firstLine } from '../support/text.js';
import { SECOND } from '../support/units.js';
import { sleep, TimeoutError } from '../support/wait.js';
import type { Plan } from '../topology/types.js';

export interface SourceContext extends RunContext {
  /** Tells `listener` of each later phase, for a source that acts on what the run does. */
  readonly onPhase: (listener: (phase: PhaseObservation) => void) => void;
}

export type Source = (context: SourceContext) => Promise<void>;

/** A source as it describes itself. */
export interface SourceDefinition {
  /** The names under which it records gaps, by which checks ask for it. */
  readonly names: readonly SourceName[];
  readonly needs: readonly Capability[];
  /** Whether a cluster that has those has this too. */
  suits?(plan: Plan): boolean;
  /** `early` is before the guests start. `late` is after the others have made contact, so that no test waits for it. */
  readonly starts?: 'early' | 'late';
  /** Logs are read from their start in a new cluster, and from now in one that has a past. */
  open(cluster: Cluster, from: 'start' | 'now'): Source[];
}

export function defineSource<Needs extends Capability = never>(
  definition: Omit<SourceDefinition, 'needs' | 'open'> & {
    readonly needs: readonly Needs[];
    open(cluster: ClusterWith<Needs>, from: 'start' | 'now'): Source[];
  },
): SourceDefinition {
  return definition;
}

export const pollScaleOf = ({ driver, plan }: Cluster): number => driver.pollScale ?? plan.timeScale ?? 1;

export interface Contact {
  lost(error: unknown): void;
  made(filled: boolean): void;
  isLost(): boolean;
}

/**
 * Records the gaps of one source. It starts in one, since nothing is known before first contact. Until then each new kind
 * of error is recorded, because a source with a wrong address or login is never reached at all.
 */
export function trackContact({ emit, signal }: RunContext, source: SourceName, subject: string): Contact {
  let [inGap, wasReached] = [true, false];
  let lastError: string | undefined;
  emit({ kind: 'gap', source, subject, state: 'opened', reason: 'no contact yet' });
  return {
    lost(error) {
      const reason = firstLine(messageOf(error));
      // Ports and durations differ from one attempt to the next.
      const wording = reason.replace(/\d+/g, '');
      if (signal.aborted || (inGap && (wasReached || wording === lastError))) return;
      [inGap, lastError] = [true, wording];
      emit({ kind: 'gap', source, subject, state: 'opened', reason });
    },
    made(filled) {
      if (inGap) emit({ kind: 'gap', source, subject, state: 'closed', filled });
      [inGap, wasReached] = [false, true];
    },
    isLost: () => inGap,
  };
}

/**
 * Runs `attempt` at most once in each period until the recording ends. A failure of a machine or a connection opens a
 * gap, whatever its kind, since a node in trouble fails in any way. A bug ends the recording.
 */
export async function repeat(
  { signal }: RunContext,
  contact: Contact,
  attempt: () => Promise<void>,
  periodMs = SECOND,
): Promise<void> {
  let began = 0;
  const restOfPeriod = (): Promise<void> => sleep(Math.max(0, periodMs - (performance.now() - began)), signal);
  const when = async (error: Error): Promise<boolean> => {
    if (!(error instanceof HarnessError || isTransient(error))) return false;
    contact.lost(error);
    await restOfPeriod();
    return true;
  };
  try {
    while (!signal.aborted) {
      await retry({ when, everyMs: 0, signal }, () => {
        began = performance.now();
        return attempt();
      });
      await restOfPeriod();
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/**
 * Gives why a probe through `host` failed, if that is the cluster's doing, and throws if it is the host's or a bug.
 * A stalled link looks like a silent server, so a probe that got no answer counts only if the host itself answers.
 */
export async function clusterFault(host: Host, error: unknown, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  if (error instanceof ContactError || !isTransient(error)) throw error;
  await host.run(['true'], { signal, timeoutMs: (error instanceof TimeoutError ? 2 : 10) * SECOND });
  return messageOf(error);
}
