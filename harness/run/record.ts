import path from 'node:path';
import { evidenceIn } from '../../reports/files.js';
import { excuseCase } from '../history/exhaustion.js';
import { runFiles, type RunRecord } from '../history/run-record.js';
import type { Monitor } from '../monitor/monitor.js';
import { excuseTest } from '../monitor/timeouts.js';
import { clusterObservation } from '../sources/catalog.js';
import { HarnessError, messageOf } from '../support/errors.js';
import { Interrupted } from '../support/interrupt.js';
import { packageVersion } from '../support/package.js';
import { replaceFile } from '../support/replace-file.js';
import type { LoadedTopology } from '../topology/types.js';
import { repeatCommand, withPins } from './invocation.js';
import type { LoadedSuite } from './load-suite.js';
import { statusAfter } from './policy.js';
import type { RunRequest } from './request.js';
import { writeResults } from './run-directory.js';
import { redactTopology } from './stored-secrets.js';

/** Keeps a run's results on disk up to date. */
export interface RecordWriter {
  /** Notes how the tests ended: by themselves, or by this error. */
  readonly end: (error?: unknown) => void;
  readonly status: () => RunRecord['status'];
  /** Notes a fault of the host or the harness, unless a phase has it already. */
  readonly noteError: (error: unknown) => void;
  readonly pinned: (topology: LoadedTopology) => void;
  /** A run that is killed after this has no pass. */
  readonly write: (options?: { withPage?: boolean }) => RunRecord;
  /** The last write, and the only one that can be a pass. */
  readonly finish: () => RunRecord;
}

export function startRecord(
  dir: string,
  request: RunRequest,
  suite: LoadedSuite,
  monitor: Monitor,
  interrupt: AbortSignal,
): RecordWriter {
  const { provider } = request;
  const { redactor } = monitor.evidence;
  const startedAt = new Date().toISOString();
  const errors: string[] = [];
  let { plan } = provider.topology;
  let { repeat } = request;
  let status: RunRecord['status'] = 'running';

  const write = (reached: RunRecord['status'], withPage?: boolean): RunRecord => {
    const told = interrupt.reason instanceof Interrupted ? 'interrupted' : reached;
    const facts = {
      format: 'virtsoak-run',
      ...monitor.meanwhile.explainFindings(monitor.judgement()),
      id: path.basename(dir),
      virtsoak: packageVersion,
      status: told,
      suite: request.suite?.name ?? 'up',
      topology: plan.name,
      host: provider.host,
      cluster: provider.name,
      releases: [plan.cluster.release, ...plan.cluster.upgrades],
      seed: request.seed,
      params: request.params,
      suiteFile: request.suite?.argument,
      duration: request.duration,
      keepGoing: request.keepGoing,
      startedAt,
      endedAt: told === 'running' ? null : new Date().toISOString(),
      ...(Array.isArray(repeat) ? { command: repeat } : { request: repeat, command: repeatCommand(repeat) }),
      ...monitor.meanwhile.explainCases({
        phases: monitor.phases.records().map((phase) => excuseCase(monitor.exhaustion, phase)),
        tests: suite.tests().map((test) => excuseCase(monitor.exhaustion, excuseTest(monitor.starvation, test))),
      }),
      errors: [...new Set([...errors, monitor.breakage() ?? [], suite.errors()].flat())],
      disruption: monitor.evaluator.disruption(),
      measurements: monitor.measurements.summary(),
      logs: monitor.evidence.logs(),
      evidence: evidenceIn(dir),
    } as const;
    return writeResults(dir, redactor.data(facts), withPage ? monitor.timeline : undefined, request.junitDialect);
  };
  const noteError = (error: unknown): void => void (monitor.phases.endedBy(error) || errors.push(messageOf(error)));

  redactor.learn(JSON.stringify([request.params, plan.cluster]));
  monitor.recorder.emit(clusterObservation(plan, provider.capabilities));
  write(status);
  return {
    end(error) {
      status = error === undefined ? 'finished' : statusAfter(error, monitor.phases.records());
      if (status === 'broken') noteError(error);
    },
    status: () => status,
    noteError,
    pinned(topology) {
      replaceFile(path.join(dir, runFiles.topology), redactTopology(topology.resolvedYaml));
      ({ plan } = topology);
      if (!Array.isArray(repeat)) repeat = withPins(repeat, topology);
    },
    write: ({ withPage } = {}) => write(status === 'finished' ? 'running' : status, withPage),
    finish() {
      if (interrupt.reason instanceof HarnessError) noteError(interrupt.reason);
      return write(status, true);
    },
  };
}
