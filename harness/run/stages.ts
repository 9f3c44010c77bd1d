import { createFaults, type Faults } from '../cluster/faults.js';
import { prepare } from '../cluster/lifecycle.js';
import { updateState } from '../cluster/state.js';
import { collect } from '../distros/kubeadm/collect.js';
import { install } from '../distros/kubeadm/install.js';
import { recover, waitUntilRestored } from '../distros/kubeadm/recover.js';
import { sourcesOf } from '../distros/kubeadm/sources.js';
import type { Site } from '../distros/site.js';
import { HarnessError } from '../support/errors.js';
import { MINUTE } from '../support/units.js';
import { TimeoutError, untilAborted, withDeadline } from '../support/wait.js';
import { blameOn, callHook, operationsFor } from './operations.js';
import type { RunRequest } from './request.js';
import { idleLimit, type Suite } from './suite.js';
import type { Surroundings } from './surroundings.js';
import { createTenancy, type Tenancy } from './tenancy.js';
import type { Watch } from './watch.js';

/** One run, with what it has acquired so far. */
export interface Run extends Surroundings {
  readonly request: RunRequest;
  readonly suite: Suite | undefined;
  readonly watch: Watch;
  readonly pending: Set<Promise<unknown>>;
  tenancy?: Tenancy;
  site?: Site;
  faults?: Faults;
}

export function track<Result>({ pending }: Run, work: Promise<Result>): Promise<Result> {
  pending.add(work);
  const forget = (): boolean => pending.delete(work);
  work.then(forget, forget);
  return work;
}

/** Gets the cluster to where tests can start, with the recorder running. */
export async function acquire(run: Run): Promise<void> {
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
export async function gather({ site, watch }: Run): Promise<void> {
  if (site === undefined) return;
  // The sources stop last, so that no time passes in the history that nothing was watching.
  await watch.phases.run('collect', {}, () =>
    collect(site, watch.evidence.write).finally(() => watch.recorder.stopSources()),
  );
}

/** Says whether the cluster is still there. */
export async function leave({ tenancy, site, faults, request, watch }: Run, keep: boolean): Promise<boolean> {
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
