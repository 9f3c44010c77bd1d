import type { Emit, Millis, SourceName } from '../history/observation.js';
import { ContactError, type Host } from '../host/host.js';
import { HarnessError, messageOf } from '../support/errors.js';
import { SECOND } from '../support/units.js';
import { sleep, TimeoutError } from '../support/wait.js';

/** A line of a node's log, timed by the recorder's clock. */
export interface LogEntry {
  readonly at: Millis;
  readonly node: string;
  readonly unit: string;
  readonly message: string;
}

/** What the recorder gives each source. A source runs until `signal` aborts. */
export interface SourceContext {
  readonly signal: AbortSignal;
  readonly now: () => Millis;
  readonly emit: Emit;
  /** Keeps lines in a file of `evidence/`, and emits what they say unless they are from before the run. */
  readonly log: (file: string, entries: readonly LogEntry[], when?: 'before') => void;
}

export type Source = (context: SourceContext) => Promise<void>;

export interface Contact {
  lost(error: unknown): void;
  made(filled: boolean): void;
  isLost(): boolean;
}

/** Records the gaps of one source. It starts in one, since nothing is known before first contact. */
export function trackContact({ emit, signal }: SourceContext, source: SourceName, subject: string): Contact {
  let inGap = true;
  emit({ kind: 'gap', source, subject, state: 'opened', reason: 'no contact yet' });
  return {
    lost(error) {
      if (inGap || signal.aborted) return;
      inGap = true;
      emit({ kind: 'gap', source, subject, state: 'opened', reason: messageOf(error).split('\n')[0] });
    },
    made(filled) {
      if (inGap) emit({ kind: 'gap', source, subject, state: 'closed', filled });
      inGap = false;
    },
    isLost: () => inGap,
  };
}

/** Runs `attempt` at most once in each period until the recording ends. What it throws opens a gap. */
export async function repeat(
  { signal }: SourceContext,
  contact: Contact,
  attempt: () => Promise<void>,
  periodMs = SECOND,
): Promise<void> {
  while (!signal.aborted) {
    const began = performance.now();
    await attempt().catch((error: unknown) => contact.lost(error));
    await sleep(Math.max(0, periodMs - (performance.now() - began)), signal).catch(() => undefined);
  }
}

/**
 * Gives why a probe through `host` failed, if that is the cluster's doing, and throws if it is the host's. A stalled
 * link looks like a silent server, so a probe that got no answer counts only if the host itself answers.
 */
export async function clusterFault(host: Host, error: unknown, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  if (error instanceof ContactError) throw error;
  if ((error as NodeJS.ErrnoException).code === 'CERT_NOT_YET_VALID') {
    throw new HarnessError("its certificate is not yet valid: the workstation's clock is behind the cluster's");
  }
  await host.run(['true'], { signal, timeoutMs: (error instanceof TimeoutError ? 2 : 10) * SECOND });
  return messageOf(error);
}
