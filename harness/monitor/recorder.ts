import path from 'node:path';
import type { LogRule } from '../checks/settings.js';
import { createHistory } from '../history/jsonl.js';
import type { Emit, Observation, PhaseObservation } from '../history/observation.js';
import type { LogEntry, RunContext } from '../history/run-context.js';
import { runFiles } from '../history/run-record.js';
import { createLogParser } from '../readers/log-line.js';
import { createErrorSampler } from '../readers/logged-errors.js';
import type { Source } from '../sources/source.js';
import { ignore, scopeOf } from '../support/abort.js';
import type { Context } from '../support/context.js';
import { SECOND } from '../support/units.js';
import { sleep } from '../support/wait.js';
import type { Evidence } from './evidence.js';

/** The history's only writer. */
export interface Recorder {
  readonly emit: Emit;
  readonly log: RunContext['log'];
  readonly now: () => number;
  start(sources: readonly Source[]): void;
  /** Whether a source is out of contact, or is still reading what it missed. */
  hasGaps(): boolean;
  /** Gives the sources a moment to make first contact. One that has not by then is for the checks to weigh. */
  inContact(signal: AbortSignal): Promise<void>;
  /** Stops the sources, once each has read what its log still holds. */
  stopSources(): Promise<void>;
  /** Ends the history, and compresses the newest part of each log. */
  close(): void;
}

export interface RecorderOptions {
  readonly runDir: string;
  readonly evidence: Evidence;
  readonly rules: readonly LogRule[];
  readonly say?: Context['say'];
  readonly observe: (observation: Observation) => void;
  /** Is told when the recording itself fails, as on a full disk. */
  readonly broke: (error: unknown) => void;
}

export function createRecorder({ runDir, evidence, rules, say = ignore, observe, broke }: RecorderOptions): Recorder {
  const history = createHistory(path.join(runDir, runFiles.history));
  const parse = createLogParser(rules);
  const errors = createErrorSampler();
  const phaseListeners = [(phase: PhaseObservation): void => errors.enter(phase)];
  const onPhase = (listener: (phase: PhaseObservation) => void): void => void phaseListeners.push(listener);
  const stop = scopeOf();
  const openGaps = new Set<string>();
  const running: Promise<void>[] = [];
  // It never steps back or jumps when the workstation's clock is set.
  const now = (): number => Math.round(performance.timeOrigin + performance.now());
  const guarded = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      broke(error);
    }
  };

  const emit: Emit = (unstamped) => {
    // Checks get what a later reader of the file gets, so that both reach the same verdicts.
    const observation = evidence.redactor.data(JSON.parse(JSON.stringify({ at: now(), ...unstamped })) as Observation);
    if (observation.kind === 'gap') {
      openGaps[observation.state === 'opened' ? 'add' : 'delete'](`${observation.source} ${observation.subject}`);
    }
    guarded(() => history.append(observation));
    guarded(() => observe(observation));
    if (observation.kind === 'phase') for (const listener of phaseListeners) listener(observation);
  };
  const log: Recorder['log'] = (file, entries, take) =>
    guarded(() => {
      const lines = entries.flatMap((entry) => entry.message.split('\n').map((message) => ({ ...entry, message })));
      const leadOf = ({ at, node, unit }: LogEntry): string => `${new Date(at).toISOString()} ${node} ${unit}: `;
      const { kept, source, line } = evidence.append(
        file,
        lines.map((entry) => leadOf(entry) + entry.message),
      );
      const seen = lines.map((entry, index) => {
        const text = kept[index]?.slice(leadOf(entry).length) ?? '';
        return { ...entry, origin: { source, line: line + index, text } };
      });
      // An error from before the run is not new after its upgrade either.
      for (const each of errors.sample(seen)) emit(each);
      if (take === 'before') return;
      for (const each of parse(seen)) if (!take || (each.kind === 'signal' && take.includes(each.signal))) emit(each);
    });

  return {
    emit,
    log,
    now,
    start(sources) {
      for (const source of sources)
        running.push(source({ signal: stop.signal, say, now, emit, log, onPhase }).catch(broke));
    },
    hasGaps: () => openGaps.size > 0,
    async inContact(signal) {
      const end = now() + 10 * SECOND;
      while (openGaps.size > 0 && now() < end) await sleep(50, signal);
    },
    async stopSources() {
      stop.abort();
      await Promise.all(running);
    },
    close() {
      guarded(() => history.close());
      guarded(evidence.close);
    },
  };
}
