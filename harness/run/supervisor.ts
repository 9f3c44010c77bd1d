import path from 'node:path';
import { createFaults, type Faults } from '../cluster/faults.js';
import { prepare, requireBuildable } from '../cluster/lifecycle.js';
import { updateState } from '../cluster/state.js';
import { collect } from '../distros/kubeadm/collect.js';
import { install } from '../distros/kubeadm/install.js';
import { registryOf } from '../distros/kubeadm/names.js';
import { recover, waitUntilRestored } from '../distros/kubeadm/recover.js';
import { clusterObservation, sourcesOf } from '../distros/kubeadm/sources.js';
import type { Site } from '../distros/site.js';
import type { RunRecord } from '../history/run-record.js';
import { HarnessError, messageOf, UsageError } from '../support/errors.js';
import { packageVersion } from '../support/package.js';
import { MINUTE } from '../support/units.js';
import { TimeoutError, untilAborted, withDeadline } from '../support/wait.js';
import { Interrupted } from './interrupt.js';
import { blameOn, callHook, operationsFor } from './operations.js';
import type { RunRequest } from './request.js';
import { createRunDirectory, writeResults } from './run-directory.js';
import { idleLimit, loadSuite, type Suite } from './suite.js';
import type { Surroundings } from './surroundings.js';
import { createTenancy, type Tenancy } from './tenancy.js';
import { startWatch, type Watch } from './watch.js';

export interface RunOutcome {
  readonly dir: string;
  readonly record: RunRecord;
  /** Whether the cluster is still there. */
  readonly kept: boolean;
}

/** A failed check ended the run. */
class Stopped extends Error {}

/** One run, with what it has acquired so far. */
interface Run extends Surroundings {
  readonly request: RunRequest;
  readonly suite: Suite | undefined;
  readonly watch: Watch;
  readonly pending: Set<Promise<unknown>>;
  tenancy?: Tenancy;
  site?: Site;
  faults?: Faults;
}

/**
 * One run from start to end: load the suite, get a cluster, run the tests while recording, collect, tear down, report.
 * It throws only before anything exists. From then on each failure is in the record.
 */
export async function supervise(request: RunRequest, surroundings: Surroundings): Promise<RunOutcome> {
  const { plan, resolvedYaml } = request.topology;
  requireBuildable(plan);
  const suite = await openSuite(request, surroundings.interrupt);
  try {
    if (suite?.first.beforeKubelet !== undefined && request.origin.kind !== 'install') {
      throw new UsageError(
        `${request.suite?.name} acts before the kubelet's first start, so it needs an install of its own`,
      );
    }
    const dir = createRunDirectory(request.outDir, resolvedYaml);
    if (request.origin.kind !== 'attach') surroundings.unfinished.add(request.cluster);
    return await conduct(dir, request, suite, surroundings);
  } finally {
    surroundings.unfinished.delete(request.cluster);
    await suite?.stop();
  }
}

type SuiteRequest = Pick<RunRequest, 'suite' | 'topology' | 'seed' | 'params' | 'duration'>;

async function openSuite(
  { suite, topology, seed, params, duration }: SuiteRequest,
  signal: AbortSignal,
): Promise<Suite | undefined> {
  const { plan } = topology;
  const nodes = plan.nodes.map(({ name, role }) => ({ name, role }));
  return (
    suite &&
    loadSuite(
      suite,
      { seed, params, duration, nodes, upgrades: plan.cluster.upgrades, registry: registryOf({ plan }) },
      signal,
    )
  );
}

/** Whether a suite acts during the install, so that no checkpoint can serve it. Throws if it does not load. */
export async function needsInstall(request: SuiteRequest, signal: AbortSignal): Promise<boolean> {
  const suite = await openSuite(request, signal);
  await suite?.stop();
  return suite?.first.beforeKubelet !== undefined;
}

async function conduct(
  dir: string,
  request: RunRequest,
  suite: Suite | undefined,
  surroundings: Surroundings,
): Promise<RunOutcome> {
  const { plan } = request.topology;
  const startedAt = new Date().toISOString();
  const errors: string[] = [];
  let sawFailure = false;
  const watch = startWatch({
    ...surroundings,
    runDir: dir,
    settings: plan.settings,
    failing(check) {
      if (!request.keepGoing && !suite?.keepsGoing()) return watch.stop(new Stopped(`${check} failed`));
      // The run goes on and changes the scene, so the scene is saved as the first failure left it.
      if (!sawFailure && run.site)
        track(
          run,
          collect(run.site, (file, text) => watch.evidence.write(`first-failure/${file}`, text)),
        );
      sawFailure = true;
    },
  });
  const run: Run = { ...surroundings, request, suite, watch, pending: new Set() };
  const report = (status: RunRecord['status']): RunRecord => {
    const facts = {
      format: 'virtsoak-run',
      ...watch.judgement(),
      id: path.basename(dir),
      virtsoak: packageVersion,
      status,
      suite: request.suite?.name ?? 'up',
      topology: plan.name,
      host: request.host,
      cluster: request.cluster,
      releases: [plan.cluster.release, ...plan.cluster.upgrades],
      seed: request.seed,
      params: request.params,
      suiteFile: request.suite?.argument,
      duration: request.duration,
      keepGoing: request.keepGoing,
      startedAt,
      endedAt: status === 'running' ? null : new Date().toISOString(),
      command: request.command,
      phases: watch.phases.records(),
      tests: suite?.tests() ?? [],
      errors: [...new Set([...errors, watch.breakage() ?? [], suite?.errors() ?? []].flat())],
    } as const;
    const redacted = JSON.parse(watch.evidence.redact(JSON.stringify(facts))) as typeof facts;
    return writeResults(dir, redacted, status === 'running' ? undefined : watch.timeline, request.junitDialect);
  };
  const noteError = (error: unknown): void => {
    const message = messageOf(error);
    if (!watch.phases.records().some((phase) => phase.message === message)) errors.push(message);
  };

  watch.recorder.emit(clusterObservation(plan));
  report('running');
  watch.signal.addEventListener('abort', () => suite?.freeze(), { once: true });
  let status: RunRecord['status'] = 'finished';
  try {
    await untilAborted(
      watch.signal,
      track(
        run,
        acquire(run).then(() => suite?.begin()),
      ),
    );
  } catch (error) {
    const clusterFailed =
      error instanceof Stopped || watch.phases.records().some(({ outcome }) => outcome === 'failed');
    status = error instanceof Interrupted ? 'interrupted' : clusterFailed ? 'stopped' : 'broken';
    if (status === 'broken') noteError(error);
    if (error instanceof Interrupted)
      run.progress.say(`${error.message}: collecting and tearing down; Ctrl-C again leaves at once`);
  }

  // CI systems kill soon after they ask a job to end, so this comes before anything that takes time.
  const reportSoFar = (): RunRecord => report(status === 'finished' ? 'running' : status);
  reportSoFar();
  watch.rest();
  watch.stop(new Error('the run has ended'));
  await suite?.stop();
  await Promise.allSettled(run.pending);
  await gather(run).catch(noteError);
  const { verdict, checks, phases } = reportSoFar();
  const built =
    status === 'finished' &&
    phases.every(({ outcome }) => outcome === 'passed') &&
    checks.every((each) => each.verdict !== 'fail');
  const { check } = request.keep;
  const failed = (check === undefined ? verdict : checks.find(({ id }) => id === check)?.verdict) === 'fail';
  const keep = { never: false, failed, built }[request.keep.when] && !run.interrupt.aborted;
  const kept = await leave(run, keep).catch((error: unknown) => (noteError(error), true));
  watch.recorder.close();
  if (run.interrupt.reason instanceof HarnessError) noteError(run.interrupt.reason);
  return { dir, record: report(run.interrupt.reason instanceof Interrupted ? 'interrupted' : status), kept };
}

function track<Result>({ pending }: Run, work: Promise<Result>): Promise<Result> {
  pending.add(work);
  const forget = (): boolean => pending.delete(work);
  work.then(forget, forget);
  return work;
}

/** Gets the cluster to where tests can start, with the recorder running. */
async function acquire(run: Run): Promise<void> {
  const { request, suite, watch, progress } = run;
  const { signal, phases, recorder } = watch;
  const { origin, topology } = request;
  signal.throwIfAborted();
  const hypervisor = await run.hypervisor();
  const tenancy = (run.tenancy = createTenancy(hypervisor, request));
  const reached = (release: string | null): Promise<void> => updateState(hypervisor, request.cluster, { release });
  const take = async (): Promise<Site> => {
    const site = await tenancy.take(signal);
    const faults = (run.faults = createFaults(site, recorder.emit));
    const stage = {
      site,
      watch,
      faults,
      say: progress.say,
      upgraded: reached,
      track: (work: Promise<unknown>) => void track(run, work),
    };
    suite?.serve(
      (worker) => operationsFor({ ...stage, suite }, worker),
      (text) => progress.say(watch.evidence.redact(text)),
    );
    return (run.site = site);
  };
  const record = async (site: Site, from: 'start' | 'now'): Promise<void> => {
    recorder.start(sourcesOf(site, from));
    if (from === 'now') await recorder.inContact(signal);
  };

  if (origin.kind === 'attach') return phases.run('attach', { signal }, async () => record(await take(), 'now'));

  const ingredients = await prepare(hypervisor, topology.plan, { signal, say: progress.say });
  const provision = async (): Promise<Site> => {
    const site = await take();
    await tenancy.boot(site, ingredients, signal);
    return site;
  };
  if (origin.kind === 'restore') {
    // A restore is the harness's doing, so one that fails says nothing about the release under test.
    return phases.run('restore', { signal }, async () => {
      const site = await provision();
      await waitUntilRestored(site, signal);
      await reached(origin.checkpoint.cluster.release);
      await record(site, 'now');
    });
  }
  const site = await phases.run('provision', { signal }, provision);
  const { release } = ingredients;
  await phases.run('install', { ...blameOn(site, suite, signal), release: release.version }, async () => {
    await record(site, 'start');
    const hook = suite && callHook(suite.first.worker, suite.first.beforeKubelet);
    const beforeKubelet = (node: string): Promise<void> =>
      withDeadline(
        `the suite's hook for ${node}`,
        { timeoutMs: idleLimit, signal },
        async (stop) => hook && untilAborted(stop, hook(node)),
      ).catch((error: unknown) => {
        throw error instanceof TimeoutError ? new HarnessError(`the suite hangs: ${error.message}`) : error;
      });
    await install(site, release, { signal, conceal: watch.evidence.conceal, beforeKubelet });
    await reached(release.version);
    await recorder.inContact(signal);
  });
}

/** Ends the recording and saves the cluster's last state. It has its own deadlines, and runs whatever stopped the run. */
async function gather({ site, watch }: Run): Promise<void> {
  if (site === undefined) return;
  // The sources stop last, so that no time passes in the history that nothing was watching.
  await watch.phases.run('collect', {}, () =>
    collect(site, watch.evidence.write).finally(() => watch.recorder.stopSources()),
  );
}

/** Says whether the cluster is still there. */
async function leave({ tenancy, site, faults, request, watch }: Run, keep: boolean): Promise<boolean> {
  if (tenancy === undefined) return false;
  return watch.phases.run('teardown', {}, async () => {
    try {
      // Removing a cluster undoes its faults, and one that is kept for its failure stays as broken as it was.
      if (request.origin.kind === 'attach' && site && faults) {
        const signal = AbortSignal.timeout(10 * MINUTE);
        const cutShort = watch.phases
          .records()
          .some(({ type, outcome }) => type !== 'teardown' && outcome !== 'passed');
        if ((await faults.undoAll(signal)) || cutShort) await recover(site, signal);
      }
    } catch (error) {
      await tenancy.end(keep);
      throw error;
    }
    return tenancy.end(keep);
  });
}
