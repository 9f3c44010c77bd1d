import { describeFinding } from '../../reports/story.js';
import { createTimeline, type Timeline } from '../../reports/timeline/fold.js';
import { createEvaluator, type Evaluator } from '../checks/evaluator.js';
import { allowForHypervisor } from '../checks/hypervisor.js';
import type { CheckSettings } from '../checks/settings.js';
import { earlierFirst } from '../history/clock.js';
import { createExhaustion, type Exhaustion } from '../history/exhaustion.js';
import type { Judgement } from '../history/judgement.js';
import { createMeanwhile, type MeanwhileFold } from '../history/meanwhile.js';
import { createMeasurements, type MeasurementFold } from '../history/measure.js';
import type { RunContext } from '../history/run-context.js';
import { createStarvation, type Starvation } from '../history/starvation.js';
import { HostAwayError, HostUnfitError } from '../sources/host-load.js';
import { scopeOf } from '../support/abort.js';
import { HarnessError, messageOf } from '../support/errors.js';
import { SECOND } from '../support/units.js';
import type { LogLimits } from './capped-log.js';
import { createEvidence, type Evidence } from './evidence.js';
import { createPhases, type Phases } from './phases.js';
import type { Progress } from './progress.js';
import { createRecorder, type Recorder } from './recorder.js';
import { excuseOn, type Excuse } from './timeouts.js';

/** A run's recording, judged as it grows. */
export interface Monitor {
  readonly recorder: Recorder;
  /** For work on the cluster. */
  readonly context: RunContext;
  readonly evidence: Evidence;
  readonly phases: Phases;
  readonly timeline: Timeline;
  readonly meanwhile: MeanwhileFold;
  readonly measurements: Pick<MeasurementFold, 'whyRefused' | 'summary'>;
  readonly starvation: Starvation;
  readonly exhaustion: Exhaustion;
  readonly excuse: Excuse;
  /** Aborts when the run must end early. Its reason says why. */
  readonly signal: AbortSignal;
  /** Aborts when the hypervisor has been away so long that nothing should wait for it. */
  readonly hostGone: AbortSignal;
  readonly stop: (reason: Error) => void;
  readonly judgement: () => Judgement;
  readonly evaluator: Pick<Evaluator, 'unresolved' | 'disruption'>;
  /** The first failure of the recording or the judging, whenever it came. */
  readonly breakage: () => string | undefined;
  /** Stops looking for new findings. */
  readonly stopChecking: () => void;
  /** Notes work on the cluster, so that teardown can wait with `idle` until none is under way. */
  readonly track: <Result>(work: Promise<Result>) => Promise<Result>;
  readonly idle: () => Promise<unknown>;
}

export interface MonitorOptions {
  readonly runDir: string;
  readonly settings: CheckSettings;
  readonly progress: Progress;
  readonly interrupt: AbortSignal;
  readonly logLimits?: LogLimits;
  /** Is called at each look while some check has failed. */
  readonly failing: (check: string) => void;
}

/** Those of failures first, and then by time. */
function citedSources({ checks }: Judgement): string[] {
  const findings = checks
    .flatMap((check) => check.findings)
    .sort((a, b) => a.severity.localeCompare(b.severity) || earlierFirst(a, b));
  return [...new Set(findings.flatMap(({ evidence }) => evidence.map(({ source }) => source)))];
}

export function startMonitor({ runDir, settings, progress, interrupt, logLimits, failing }: MonitorOptions): Monitor {
  const stopper = scopeOf(interrupt);
  const { signal } = stopper;
  const pending = new Set<Promise<unknown>>();
  const starvation = createStarvation();
  const exhaustion = createExhaustion();
  const evaluator = allowForHypervisor(createEvaluator(settings), starvation);
  const timeline = createTimeline();
  const meanwhile = createMeanwhile(runDir);
  const measurements = createMeasurements();
  const evidence = createEvidence(runDir, { limits: logLimits, cited: () => citedSources(evaluator.judgement()) });
  let breakage: HarnessError | undefined;
  const hostGone = new AbortController();
  const broke = (error: unknown): void => {
    if (error instanceof HostAwayError) hostGone.abort(error);
    breakage ??=
      error instanceof HostUnfitError ? error : new HarnessError(`the recording failed: ${messageOf(error)}`);
    stopper.abort(breakage);
  };
  const recorder = createRecorder({
    runDir,
    evidence,
    rules: settings.rules,
    say: progress.say,
    observe(observation) {
      for (const each of [evaluator, timeline, meanwhile, progress]) each.observe(observation);
      if (observation.kind === 'measure') measurements.add(observation);
      if (observation.kind === 'load') exhaustion.observe(observation);
    },
    broke,
  });

  const excuse = excuseOn(starvation, recorder.now, signal);

  const announced = new Set<string>();
  const look = (): void => {
    for (const { id, verdict, findings } of evaluator.judgement().checks) {
      for (const finding of findings) {
        const key = [id, finding.severity, finding.subject, finding.from].join('\n');
        if (!announced.has(key))
          progress.say(`${finding.severity === 'fail' ? 'FAIL' : 'warn'} ${describeFinding(id, finding)}`);
        announced.add(key);
      }
      if (verdict === 'fail') failing(id);
    }
  };
  const timer = setInterval(() => {
    try {
      look();
    } catch (error) {
      broke(error);
    }
  }, SECOND);

  const { now, emit, log } = recorder;
  const { conceal, text: redact } = evidence.redactor;
  return {
    recorder,
    context: { signal, now, emit, log, conceal, say: (text) => progress.say(redact(text)) },
    evidence,
    phases: createPhases(recorder, excuse),
    evaluator,
    timeline,
    meanwhile,
    measurements,
    starvation,
    exhaustion,
    excuse,
    signal,
    hostGone: hostGone.signal,
    stop: (reason) => (stopper.abort(reason), stopper.release()),
    judgement: () => evaluator.judgement(),
    breakage: () => breakage?.message,
    stopChecking: () => clearInterval(timer),
    track(work) {
      const forget = (): boolean => pending.delete(work);
      pending.add(work);
      work.then(forget, forget);
      return work;
    },
    idle: () => Promise.allSettled(pending),
  };
}
