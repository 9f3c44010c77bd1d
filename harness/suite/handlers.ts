import { Readable } from 'node:stream';
import { describeFinding } from '../../reports/story.js';
import { requireCapabilities, timeoutScaleOf, type Cluster, type NodeHook } from '../cluster/cluster.js';
import type { Faults } from '../faults/injector.js';
import type { CheckResult } from '../history/judgement.js';
import { blamesStarvation } from '../history/starvation.js';
import { readText, writeText } from '../host/files.js';
import type { Host } from '../host/host.js';
import { fetchFile, sendFile } from '../host/transfer.js';
import { forwardPort } from '../host/tunnel.js';
import { isClusterFault } from '../hypervisor/blame.js';
import type { Monitor } from '../monitor/monitor.js';
import type { Phases } from '../monitor/phases.js';
import { StarvedError } from '../monitor/timeouts.js';
import { probeNewPods } from '../sources/probes/new-pod.js';
import { onAbort, scopeOf } from '../support/abort.js';
import { messageOf, NoVerdictError, UsageError } from '../support/errors.js';
import { MINUTE, parseDuration, SECOND } from '../support/units.js';
import { all, sleep } from '../support/wait.js';
import { parseLoad } from '../workloads/load/levels.js';
import { withLoad } from '../workloads/load/load.js';
import { rollNodes, soak } from '../workloads/soak.js';
import type { HookId } from './protocol.js';
import { runCall } from './run-call.js';
import { learning } from './secrets.js';
import type { ClusterHandlers, Worker } from './suite.js';

/** What a suite's calls act on. */
export interface Served {
  readonly cluster: Cluster;
  readonly faults: Faults;
  readonly monitor: Monitor;
  readonly targetCheck?: string;
}

/** The suite's own code failed inside a step. That fails the step, as a failed assertion fails a test. */
export class HookError extends Error {}

export function callHook({ call }: Worker, hook: HookId | undefined): NodeHook | undefined {
  if (hook === undefined) return undefined;
  return (node) =>
    call('runHook', { hook, node }).catch((error: Error) => {
      throw new (error instanceof NoVerdictError ? NoVerdictError : HookError)(
        `the suite's hook for ${node} failed: ${error.message}`,
      );
    });
}

export const blamesCluster = async (cluster: Cluster | undefined, error: unknown): Promise<boolean> =>
  error instanceof HookError || isClusterFault(cluster?.hypervisor, error);

/** A source that is still reading a long log may yet decide a check. It gets the usual allowance for a gap. */
const catchUpMs = 2 * MINUTE;
const isUndecided = (checks: readonly CheckResult[]): boolean =>
  checks.some(({ verdict }) => verdict === 'unknown') && checks.every(({ verdict }) => verdict !== 'fail');

/** Does what one of a suite's workers asks. */
export function handlersFor({ cluster, faults, monitor, targetCheck }: Served, worker: Worker): ClusterHandlers {
  const { driver } = cluster;
  const { recorder, phases, evidence } = monitor;
  const { signal } = scopeOf(monitor.signal, worker.signal);
  const blame = { signal, isClusterFault: (error: unknown) => blamesCluster(cluster, error) };
  const context = { ...monitor.context, signal };
  const timeScale = timeoutScaleOf(cluster);
  const guest = (node: string): Host => requireCapabilities(cluster, ['ssh'], 'this').ssh.guest(node);
  /** New pods are tried all through an upgrade, a roll or a soak. */
  const runPhase: Phases['run'] = (type, options, work) =>
    phases.run(type, { ...blame, ...options }, async () => {
      const probing = scopeOf(signal);
      const probe = probeNewPods(cluster, { ...context, signal: probing.signal });
      const [result] = await all<unknown>([work().finally(() => (probing.abort(), probing.release())), probe]);
      return result as never;
    });
  const checkNamed = (id: string): CheckResult => {
    const { checks } = monitor.judgement();
    const found = checks.find((check) => check.id === id);
    if (found) return found;
    throw new UsageError(`no check "${id}"; the checks are ${checks.map((check) => check.id).join(', ')}`);
  };

  const handlers: ClusterHandlers = {
    exec: ({ node, argv, input, mayFail, timeout = `${2 * timeScale}m` }) =>
      guest(node).run(argv, { input, mayFail, signal, timeoutMs: parseDuration(timeout) }),
    readFile: ({ node, path }) => readText(guest(node), path, { signal }),
    writeFile: ({ node, path, text }) => writeText(guest(node), path, text, { signal }),
    upload: ({ node, from, to }) => sendFile(guest(node), from, to, signal),
    download: ({ node, from, to }) => fetchFile(guest(node), from, to, signal),
    run: (call) => runCall(call, { cluster, monitor, worker }, signal),
    measure({ name, value, unit, better }) {
      if (!/^\w[\w./-]{0,99}$/.test(name))
        throw new UsageError(`"${name}" cannot name a series: use letters, digits and ._/-`);
      if (![undefined, 'lower', 'higher'].includes(better))
        throw new UsageError(`better is lower or higher, not ${better}`);
      const sample = { name, value, unit: unit?.slice(0, 30), better };
      const refusal = monitor.measurements.whyRefused(sample);
      if (refusal) throw new UsageError(refusal);
      recorder.emit({ kind: 'measure', ...sample });
    },
    kubectl: ({ args, input }) => driver.kubectl(args, { input, signal, timeoutMs: 30 * MINUTE * timeScale }),
    async upgradeTo({ release, beforeDrain, force }) {
      const upgrade = driver.upgrade(release, { force, beforeDrain: callHook(worker, beforeDrain) });
      await runPhase('upgrade', { release: upgrade.release }, () => upgrade.run(context));
    },
    rollNodes: ({ beforeDrain }) =>
      runPhase('roll', {}, () => rollNodes(driver, context, callHook(worker, beforeDrain))),
    soak({ duration, rollAfter, load: name = 'none', image, seed = 0 }) {
      const load = parseLoad(name);
      if (load !== 'none' && !cluster.writes)
        throw new UsageError('a load writes to the cluster, so it takes --allow-writes beside --kubeconfig');
      const durationMs = parseDuration(duration);
      const rollAfterMs = rollAfter === undefined ? undefined : parseDuration(rollAfter);
      return runPhase('soak', { until: recorder.now() + durationMs }, () =>
        withLoad(cluster, context, { load, image, seed }, (stop) =>
          soak(driver, { ...context, signal: stop }, durationMs, rollAfterMs),
        ),
      );
    },
    waitUntilReady: () => driver.waitUntilReady(signal),
    inject: (fault) => faults.inject(fault, signal),
    async survive({ fault, hold = '30s' }) {
      const seconds = Math.round((await faults.survive(fault, parseDuration(hold), signal)) / 100) / 10;
      const name = 'process' in fault ? fault.type.replace('process', fault.process) : fault.type;
      recorder.emit({ kind: 'measure', name: `recovery/${name}`, value: seconds, unit: 's' });
      return seconds;
    },
    undo: (id) => faults.undo(id, signal),
    async openConsole() {
      if (driver.webConsole === undefined) throw new UsageError('only OpenShift has a web console');
      const { ingress, domain, ...login } = await driver.webConsole(signal);
      const tunnel = await forwardPort(ingress.host, ingress.address, ingress.port);
      onAbort(signal, () => void tunnel.close());
      // Any other name fails at once, so that a page cannot lead the browser away from the cluster.
      const rules = `MAP *.${domain} 127.0.0.1:${tunnel.port}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`;
      return { ...login, browserArgs: [`--host-resolver-rules=${rules}`, '--no-proxy-server'] };
    },
    saveEvidence({ name, base64 }) {
      if (!/^\w[\w.-]{0,99}$/.test(name))
        throw new UsageError(`"${name}" cannot name a file: use letters, digits and ._-`);
      return evidence.copy(`suite/${name}`, Readable.from(Buffer.from(base64, 'base64')), signal);
    },
    tolerate: ({ check, state }) => recorder.emit({ kind: 'tolerate', check: checkNamed(check).id, state }),
    async checkFailures(ids) {
      const meant = ids.length > 0 ? ids : targetCheck === undefined ? undefined : [targetCheck];
      const look = (): readonly CheckResult[] => meant?.map(checkNamed) ?? monitor.judgement().checks;
      const end = recorder.now() + catchUpMs;
      while (recorder.hasGaps() && isUndecided(look()) && recorder.now() < end) await sleep(SECOND / 2, signal);
      const checks = look();
      const failures = checks.flatMap(({ id, findings }) =>
        findings.filter(({ severity }) => severity === 'fail').map((finding) => describeFinding(id, finding)),
      );
      const unknown = checks
        .filter(({ verdict }) => verdict === 'unknown')
        .map(({ id, reason }) => `${id} is unknown: ${reason}`);
      if (failures.length === 0 && unknown.length > 0) throw new NoVerdictError(unknown.join('\n'));
      return [...failures, ...unknown];
    },
    async waitForFailure({ check, within }) {
      const end = performance.now() + parseDuration(within);
      while (checkNamed(check).verdict !== 'fail' && performance.now() < end) await sleep(SECOND / 2, signal);
      const { verdict, reason } = checkNamed(check);
      if (verdict === 'unknown' && blamesStarvation(reason)) throw new StarvedError(`${check} is unknown: ${reason}`);
      return verdict === 'fail';
    },
  };

  const answer = async (handler: (argument: never) => unknown, argument: never): Promise<unknown> => {
    try {
      signal.throwIfAborted();
      return await learning(evidence.redactor, argument, () => handler(argument));
    } catch (thrown) {
      const error = await monitor.excuse(thrown);
      // A test that fails because the host did, or because it asked for what cannot be, says nothing about the cluster.
      throw (await blame.isClusterFault(error)) ? error : new NoVerdictError(messageOf(error));
    }
  };
  return Object.fromEntries(
    Object.entries(handlers).map(([name, handler]) => [
      name,
      (argument: never) => monitor.track(answer(handler, argument)),
    ]),
  ) as unknown as ClusterHandlers;
}
