import { randomBytes } from 'node:crypto';
import type { Cluster, ClusterWith } from '../../cluster/cluster.js';
import type { RunContext } from '../../history/run-context.js';
import { get, send } from '../../kube/client.js';
import { refusalIn } from '../../kube/http.js';
import { obstacleOf, ownedByNamespace, type KubeObject, type StartingPod } from '../../kube/objects.js';
import { ignore } from '../../support/abort.js';
import { isTransient, NotYetError } from '../../support/errors.js';
import { retry } from '../../support/retry.js';
import { formatDuration, SECOND } from '../../support/units.js';
import { sleep, waitFor } from '../../support/wait.js';
import { probeNamespace } from '../../workloads/web-server.js';
import { clusterFault, pollScaleOf } from '../source.js';
import { probePod } from './pods.js';
import { createReporter } from './report.js';

const pods = `/api/v1/namespaces/${probeNamespace}/pods`;
const everyMs = 30 * SECOND;
/** Kubernetes' own objective is 5 s without the pull. */
const slowMs = 15 * SECOND;

/** Has a new pod be scheduled, pull its image and start. Says whether it did in time. */
async function startOne(
  cluster: ClusterWith<'probePods'>,
  signal: AbortSignal,
  report: (state: 'ok' | 'slow' | 'failed', error?: string) => void,
): Promise<boolean> {
  const { driver } = cluster;
  const scale = pollScaleOf(cluster);
  const name = `new-pod-${randomBytes(3).toString('hex')}`;
  const container = {
    name: 'new',
    image: await cluster.probePods.image(signal),
    imagePullPolicy: 'Always',
    command: ['sh', '-c', ':'],
  };
  const began = performance.now();
  const home = await get<KubeObject>(driver, `/api/v1/namespaces/${probeNamespace}`, signal);
  const ownerReferences = ownedByNamespace(home.metadata);
  const pod = { metadata: { name, ownerReferences }, spec: probePod(container, { restartPolicy: 'Never' }) };
  try {
    const answer = await send(driver, 'POST', pods, pod, signal);
    if (answer.status >= 300) throw new NotYetError(refusalIn(answer));
    await waitFor('a new pod to start', { timeoutMs: 2 * everyMs * scale, everyMs: 500 * scale, signal }, async () => {
      const obstacle = obstacleOf(await get<StartingPod>(driver, `${pods}/${name}`, signal));
      if (obstacle === undefined) return;
      if (performance.now() - began > slowMs * scale) report('failed', `a new pod has not started: ${obstacle}`);
      throw new NotYetError(obstacle);
    });
    const tookMs = performance.now() - began;
    if (tookMs <= slowMs * scale) return (report('ok'), true);
    return (report('slow', `a new pod took ${formatDuration(tookMs)}`), false);
  } finally {
    // All of them, since one may have been left while the API was away. The caller's signal may have aborted.
    const all = `${pods}?labelSelector=!app`;
    await send(driver, 'DELETE', all, { gracePeriodSeconds: 0 }, AbortSignal.timeout(2 * SECOND * scale)).catch(ignore);
  }
}

/**
 * Starts a pod every half minute, and at once again after one that failed, until `signal` aborts or, with `untilPassed`,
 * one has passed. It is no source, since between a run's phases a suite expects no pods but those that it knows.
 */
export async function probeNewPods(cluster: Cluster, context: RunContext, { untilPassed = false } = {}): Promise<void> {
  const { probePods } = cluster;
  if (!probePods) return;
  const { signal } = context;
  const reporter = createReporter(context);
  const attempt = async (): Promise<boolean> => {
    const sentAt = context.now();
    const report = (state: 'ok' | 'slow' | 'failed', error?: string): void =>
      reporter({ name: 'new-pod' }, state, error, context.now() - sentAt);
    try {
      return await startOne({ ...cluster, probePods }, signal, report);
    } catch (error) {
      report('failed', await clusterFault((await cluster.driver.endpoint()).host, error, signal));
      return false;
    }
  };
  // Where the host or a node cannot be reached, nothing is known of the probe.
  const when = (error: Error): boolean => (reporter.silence(), isTransient(error));
  try {
    let hasPassed: boolean;
    while (!(hasPassed = await retry({ when, signal }, attempt)) || !untilPassed)
      await sleep((hasPassed ? everyMs : SECOND) * pollScaleOf(cluster), signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    reporter.silence();
  }
}
