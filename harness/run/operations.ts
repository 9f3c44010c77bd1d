import { describeFinding } from '../../reports/story.js';
import { isClusterFault } from '../cluster/blame.js';
import type { Faults } from '../cluster/faults.js';
import { rollNodes, soak } from '../cluster/soak.js';
import { waitUntilReady } from '../distros/kubeadm/health.js';
import { kubectl, stageRelease } from '../distros/kubeadm/tools.js';
import { upgrade, type Maintenance } from '../distros/kubeadm/upgrade.js';
import type { Site } from '../distros/site.js';
import type { CheckResult } from '../history/judgement.js';
import { readText, writeText } from '../host/files.js';
import { HarnessError, messageOf, UsageError } from '../support/errors.js';
import { HOUR, MINUTE, parseDuration, SECOND } from '../support/units.js';
import { sleep } from '../support/wait.js';
import type { PhaseOptions } from './phases.js';
import type { HookId } from './protocol.js';
import type { ClusterHandlers, Suite, Worker } from './suite.js';
import type { Watch } from './watch.js';

/** What a suite's calls act on. */
export interface Stage {
  readonly site: Site;
  readonly watch: Watch;
  readonly faults: Faults;
  readonly suite: Suite;
  readonly say: (text: string) => void;
  readonly upgraded: (release: string) => Promise<void>;
  /** Is given each call's promise, so that teardown can wait until none is under way. */
  readonly track: (work: Promise<unknown>) => void;
}

/** The suite's own code failed inside a step. That fails the step, as a failed assertion fails a test. */
export class HookError extends Error {}

export function callHook({ call }: Worker, hook: HookId | undefined): ((node: string) => Promise<void>) | undefined {
  if (hook === undefined) return undefined;
  return (node) =>
    call('runHook', { hook, node }).catch((error: Error) => {
      throw new HookError(`the suite's hook for ${node} failed: ${error.message}`);
    });
}

export function blameOn(site: Site, suite: Suite | undefined, signal: AbortSignal): PhaseOptions {
  return {
    signal,
    isClusterFault: async (error) =>
      error instanceof HookError ? !suite?.isExcused(error.message) : isClusterFault(site, error),
  };
}

/** Does what one of a suite's workers asks. */
export function operationsFor(stage: Stage, worker: Worker): ClusterHandlers {
  const { site, watch, faults, suite, say } = stage;
  const { recorder, phases } = watch;
  const signal = AbortSignal.any([watch.signal, worker.signal]);
  const blame = blameOn(site, suite, signal);
  const drainLimit = site.plan.settings.limits['drain-stuck']?.after ?? 0;
  const maintenance: Maintenance = {
    site,
    signal,
    emit: recorder.emit,
    drainOutput: (node, message) =>
      recorder.log(`${node}/drain.log`, [{ at: recorder.now(), node, unit: 'drain', message }]),
    drainTimeoutMs: Math.max(HOUR, 2 * drainLimit),
  };
  const checkNamed = (id: string): CheckResult => {
    const { checks } = watch.judgement();
    const found = checks.find((check) => check.id === id);
    if (found) return found;
    throw new UsageError(`no check "${id}"; the checks are ${checks.map((check) => check.id).join(', ')}`);
  };

  const handlers: ClusterHandlers = {
    exec: ({ node, argv, input, mayFail, timeout = '2m' }) =>
      site.guest(node).run(argv, { input, mayFail, signal, timeoutMs: parseDuration(timeout) }),
    readFile: ({ node, path }) => readText(site.guest(node), path, { signal }),
    writeFile: ({ node, path, text }) => writeText(site.guest(node), path, text, { signal }),
    kubectl: ({ args, input }) => kubectl(site, args, { input, signal, timeoutMs: 30 * MINUTE }),
    async upgradeTo({ release: typed, beforeDrain }) {
      const version = /^v?(\d+\.\d+\.\d+)$/.exec(typed)?.[1];
      if (version === undefined) throw new UsageError(`"${typed}" is not a Kubernetes release such as 1.34.3`);
      await phases.run('upgrade', { ...blame, release: version }, async () => {
        const release = await stageRelease(site, version, { signal, say }).catch((error: unknown) => {
          throw new HarnessError(`Kubernetes ${version} could not be had: ${messageOf(error)}`);
        });
        await upgrade(maintenance, release, callHook(worker, beforeDrain));
        await stage.upgraded(version);
      });
    },
    rollNodes: ({ beforeDrain }) =>
      phases.run('roll', blame, () => rollNodes(maintenance, callHook(worker, beforeDrain))),
    soak({ duration, rollAfter }) {
      const durationMs = parseDuration(duration);
      const rollAfterMs = rollAfter === undefined ? undefined : parseDuration(rollAfter);
      return phases.run('soak', { ...blame, until: recorder.now() + durationMs }, () =>
        soak(maintenance, durationMs, rollAfterMs),
      );
    },
    waitUntilReady: () => waitUntilReady(site, signal),
    inject: (fault) => faults.inject(fault, signal),
    undo: (id) => faults.undo(id, signal),
    tolerate: ({ check, state }) => recorder.emit({ kind: 'tolerate', check: checkNamed(check).id, state }),
    objections(ids) {
      const checks = ids.length > 0 ? ids.map(checkNamed) : watch.judgement().checks;
      const failures = checks.flatMap(({ id, findings }) =>
        findings.filter(({ severity }) => severity === 'fail').map((finding) => describeFinding(id, finding)),
      );
      const doubts = checks
        .filter(({ verdict }) => verdict === 'unknown')
        .map(({ id, reason }) => `${id} is unknown: ${reason}`);
      if (failures.length === 0) for (const doubt of doubts) suite.excuse(doubt);
      return [...failures, ...doubts];
    },
    async waitForFailure({ check, within }) {
      const end = performance.now() + parseDuration(within);
      while (checkNamed(check).verdict !== 'fail' && performance.now() < end) await sleep(SECOND / 2, signal);
      return checkNamed(check).verdict === 'fail';
    },
  };

  const guard = (handler: (argument: never) => unknown) => (argument: never) => {
    const work = (async () => {
      try {
        signal.throwIfAborted();
        return await handler(argument);
      } catch (error) {
        // A test that fails because the host did, or because it asked for what cannot be, says nothing about the cluster.
        if (!(await blame.isClusterFault?.(error))) suite.excuse(messageOf(error));
        throw error;
      }
    })();
    stage.track(work);
    return work;
  };
  return Object.fromEntries(
    Object.entries(handlers).map(([name, handler]) => [name, guard(handler)]),
  ) as unknown as ClusterHandlers;
}
