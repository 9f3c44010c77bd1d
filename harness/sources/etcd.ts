import { mastersOf, type EtcdTarget } from '../cluster/cluster.js';
import type { EtcdMetricsObservation, Histogram } from '../history/observation.js';
import { httpGet, type Answer, type Endpoint } from '../kube/http.js';
import { alarmsIn } from '../readers/etcd-health.js';
import { MINUTE, SECOND } from '../support/units.js';
import { clusterFault, defineSource, pollScaleOf, repeat, trackContact, type Source } from './source.js';
import { databaseIn, goroutinesIn, metricValue } from './usage/metrics.js';
import { startSampler } from './usage/sampler.js';

/** Health is asked each second, and metrics at every sixth time. */
const scrapeEvery = 6;
const usageEveryMs = MINUTE;
/** A member that stays healthy is recorded this often, which is well within the silence that counts as a gap. */
const stillHealthyMs = 10 * SECOND;

/** Asks a member itself, because the API goes on showing a dead member's pod as running. */
export function etcdMember(member: string, { credentials, ...target }: EtcdTarget): Source {
  return (context) => {
    const { emit, signal } = context;
    const contact = trackContact(context, 'etcd', member);
    const [usage, subject] = [startSampler(context, `etcd/${member}`), `etcd/${member}`];
    let [usageDue, healthyDue] = [0, 0];
    let round = 0;
    let raised: readonly string[] = [];

    /** A member with an alarm answers with that alone, and tries its quorum only when told to leave the alarm out. */
    async function askHealth(endpoint: Endpoint): Promise<Answer> {
      const answer = await httpGet(endpoint, '/health', signal);
      const alarms = alarmsIn(answer.body);
      const origin = { source: `${member}:${endpoint.port}/health`, text: answer.body.trim().slice(0, 300) };
      if (alarms.join() !== raised.join()) emit({ kind: 'etcd-alarms', member, alarms, origin });
      raised = alarms;
      return alarms.length === 0 ? answer : httpGet(endpoint, '/health?exclude=NOSPACE&exclude=CORRUPT', signal);
    }

    return repeat(
      context,
      contact,
      async () => {
        const metrics = { ...target, tls: await credentials?.(signal) };
        const began = performance.now();
        const status = await askHealth(metrics).then(
          ({ status: code, body }) =>
            code === 200
              ? { state: 'healthy' as const }
              : { state: 'unhealthy' as const, error: body.trim().slice(0, 300) },
          async (failure: unknown) => ({
            state: 'down' as const,
            error: await clusterFault(metrics.host, failure, signal),
          }),
        );
        const isNews = status.state !== 'healthy' || contact.isLost() || began >= healthyDue;
        contact.made(false);
        const failure = status.state !== 'healthy' && {
          tookMs: Math.round(performance.now() - began),
          origin: { source: `${member}:${metrics.port}/health`, text: status.error },
        };
        if (isNews) {
          emit({ kind: 'etcd-status', member, ...status, ...failure });
          healthyDue = failure ? 0 : began + stillHealthyMs;
        }
        if (status.state === 'down' || round++ % scrapeEvery !== 0) return;
        // A member that goes away between the two requests shows in its next status.
        const scrape = await httpGet(metrics, '/metrics', signal).catch(() => undefined);
        if (scrape?.status !== 200) return;
        const current = metricValue(scrape.body, 'etcd_debugging_mvcc_current_revision');
        const revision = status.state === 'healthy' ? current : undefined;
        emit({ kind: 'etcd-metrics', member, ...parseEtcdMetrics(scrape.body), revision });
        if (began < usageDue) return;
        usageDue = began + usageEveryMs;
        usage.record([databaseIn(scrape.body, subject), goroutinesIn(scrape.body, subject)]);
      },
      (target.timeoutScale ?? 1) * SECOND,
    );
  };
}

/** Without the buckets that only repeat the count, which on a healthy disk are half of them. */
export function trimmed({ buckets, count }: Histogram): Histogram {
  return { buckets: buckets.filter((_, index) => buckets[index - 1]?.[1] !== count), count };
}

/** The few series that checks use, out of Prometheus text. */
export function parseEtcdMetrics(text: string): Omit<EtcdMetricsObservation, 'kind' | 'at' | 'member'> {
  const value = (name: string): number => metricValue(text, name) ?? 0;
  const histogram = (name: string): Histogram => {
    const buckets = [...text.matchAll(new RegExp(`^${name}_bucket\\{le="([\\d.e-]+)"\\} (\\S+)$`, 'gm'))].map(
      ([, bound, count]) => [Number(bound), Number(count)] as const,
    );
    return trimmed({ buckets, count: value(`${name}_count`) });
  };
  return {
    hasLeader: value('etcd_server_has_leader') === 1,
    isLeader: value('etcd_server_is_leader') === 1,
    leaderChanges: value('etcd_server_leader_changes_seen_total'),
    fsync: histogram('etcd_disk_wal_fsync_duration_seconds'),
    commit: histogram('etcd_disk_backend_commit_duration_seconds'),
  };
}

export const etcdSource = defineSource({
  names: ['etcd'],
  needs: ['etcd'],
  open: (cluster) =>
    mastersOf(cluster).map((name) =>
      etcdMember(name, { ...cluster.etcd.member(name), timeoutScale: pollScaleOf(cluster) }),
    ),
});
