import { requireBuildable } from '../cluster/buildable.js';
import { registryOf } from '../distros/kubeadm/names.js';
import type { RunRecord } from '../history/run-record.js';
import { UsageError } from '../support/errors.js';
import type { RunRequest } from './request.js';
import { loadSuite, type Suite } from './suite.js';
import type { Surroundings } from './surroundings.js';

export interface RunOutcome {
  readonly dir: string;
  readonly record: RunRecord;
  /** Whether the cluster is still there. */
  readonly kept: boolean;
}

/**
 * One run from start to end: load the suite, get a cluster, run the tests while recording, collect, tear down, report.
 * It throws only before anything exists. From then on each failure is in the record.
 */
export async function supervise(request: RunRequest, surroundings: Surroundings): Promise<RunOutcome> {
  requireBuildable(request.topology.plan);
  // The rest of the harness loads while Playwright does, which takes a second off the way to the first test.
  const [suite, { conduct }] = await Promise.all([openSuite(request, surroundings.interrupt), import('./conduct.js')]);
  try {
    if (suite?.first.beforeKubelet !== undefined && request.origin.kind !== 'install') {
      throw new UsageError(
        `${request.suite?.name} acts before the kubelet's first start, so it needs an install of its own`,
      );
    }
    if (request.origin.kind !== 'attach') surroundings.unfinished.add(request.cluster);
    return await conduct(request, suite, surroundings);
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
