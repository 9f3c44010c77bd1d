import type { Cluster, Driver } from '../cluster/cluster.js';
import type { AlertObservation, Millis } from '../history/observation.js';
import type { RunContext } from '../history/run-context.js';
import { httpGet, parseAnswer, type Endpoint } from '../kube/http.js';
import { alertsIn, firing } from '../readers/alerts.js';
import { NotYetError } from '../support/errors.js';
import { SECOND } from '../support/units.js';
import { sleep } from '../support/wait.js';
import { defineSource, pollScaleOf, repeat, trackContact, type Source } from './source.js';

type Condition = NonNullable<Cluster['plan']['settings']['prometheus']>['conditions'][number];
type Ask = NonNullable<Driver['askPrometheus']>;

interface Answer {
  readonly status?: string;
  readonly error?: string;
  readonly message?: string;
  readonly data?: {
    readonly resultType?: string;
    readonly result?: readonly { readonly metric: Record<string, string>; readonly value: [number, string] }[];
  };
}

const unnamed = 'this cluster has no Prometheus of its own; give prometheus.service or prometheus.url';

/** The Prometheus that the topology names, or else the distro's own. */
function askerOf({ plan: { settings }, driver, hypervisor }: Cluster): Ask | undefined {
  const { service, url } = settings.prometheus ?? {};
  const over =
    (endpoint: Driver['endpoint'], base: string): Ask =>
    async (path, signal) =>
      (await httpGet(await endpoint(), base + path, signal, 20 * SECOND)).body;
  if (service !== undefined)
    return over(driver.endpoint, `/api/v1/namespaces/${service.replace('/', '/services/')}/proxy`);
  if (url === undefined) return driver.askPrometheus;
  const { protocol, hostname, port, pathname } = new URL(url);
  const [address, isTls] = [hostname.replace(/^\[|\]$/g, ''), protocol === 'https:'];
  const tls = isTls
    ? { host: address, ...(/[a-z]/.test(hostname) && address === hostname && { servername: address }) }
    : undefined;
  const endpoint = async (): Promise<Endpoint> => {
    const { host } = hypervisor ?? (await driver.endpoint());
    return { host, address, port: Number(port) || (isTls ? 443 : 80), tls };
  };
  return over(endpoint, pathname.replace(/\/$/, ''));
}

/** Records which alerts have begun and ceased to fire since the last list. */
function changesOf({ emit }: RunContext, source: string): (alerts: readonly Record<string, unknown>[]) => void {
  let before = new Map<string, AlertObservation>();
  return (alerts) => {
    const observations = alerts.flatMap((alert) => firing(alert, { source }));
    const now = new Map(observations.map((each) => [JSON.stringify([each.name, each.severity, each.about]), each]));
    const tell = ({ kind, name, severity, about, message, origin }: AlertObservation, resolved?: true): void =>
      emit({ kind, name, severity, about, ...(resolved ? { resolved } : { message, origin }) });
    for (const [key, alert] of now) if (!before.has(key)) tell(alert);
    for (const [key, alert] of before) if (!now.has(key)) tell(alert, true);
    before = now;
  };
}

function watch(
  ask: Ask,
  subject: string,
  path: string,
  alertsOf: (answer: Answer, at: Millis) => readonly Record<string, unknown>[],
  { periodMs, isOptional = false }: { periodMs: number; isOptional?: boolean },
): Source {
  return (context) => {
    const contact = trackContact(context, 'alerts', subject);
    const record = changesOf(context, 'prometheus');
    let state: 'absent' | 'there' | undefined;
    const attempt = async (): Promise<void> => {
      const text = await ask(path, context.signal);
      if (text === undefined && (!isOptional || state === 'there')) throw new NotYetError('there is no Prometheus');
      const answer = text === undefined ? undefined : parseAnswer<Answer | null>(path, text);
      if (answer !== undefined && answer?.status !== 'success')
        throw new NotYetError(answer?.error ?? answer?.message ?? 'the answer is not that of a Prometheus');
      if (answer) record(alertsOf(answer, context.now()));
      const [wasLost, was] = [contact.isLost(), state];
      state = answer ? 'there' : 'absent';
      contact.made(false);
      if (state === 'absent' ? wasLost : was === 'absent')
        context.emit({ kind: 'gap', source: 'alerts', subject, state: 'closed', forbidden: !answer || undefined });
      await sleep(periodMs, context.signal);
    };
    return repeat(context, contact, attempt, periodMs / 5);
  };
}

/** Takes each answer to a condition's query, and gives the series that have been in all of them for long enough. */
function holding({ name, severity, for: forMs }: Condition): Parameters<typeof watch>[3] {
  let since = new Map<string, Millis>();
  return ({ data: { resultType, result = [] } = {} }, at) => {
    if (resultType !== 'vector') throw new NotYetError(`the expression gives a ${resultType}, and must give a vector`);
    const keys = result.map(({ metric }) => JSON.stringify(metric));
    since = new Map(keys.map((key) => [key, since.get(key) ?? at]));
    return result
      .filter((_, index) => at - (since.get(keys[index] ?? '') ?? at) >= forMs)
      .map(({ metric, value: [, value] }) => ({
        state: 'firing',
        labels: { ...metric, alertname: name, severity },
        annotations: { summary: `${JSON.stringify(metric)} is ${value}` },
      }));
  };
}

export function prometheusWatches(cluster: Cluster, periodMs = 15 * SECOND * pollScaleOf(cluster)): Source[] {
  const { prometheus } = cluster.plan.settings;
  const ask = askerOf(cluster) ?? (prometheus && (() => Promise.reject(new NotYetError(unnamed))));
  if (!ask) return [];
  return [
    watch(ask, 'prometheus', '/api/v1/alerts', alertsIn, { periodMs, isOptional: !prometheus }),
    ...(prometheus?.conditions ?? []).map((condition) => {
      const path = `/api/v1/query?query=${encodeURIComponent(condition.expr)}`;
      return watch(ask, `condition/${condition.name}`, path, holding(condition), { periodMs });
    }),
  ];
}

export const prometheusSource = defineSource({
  names: ['alerts'],
  needs: [],
  starts: 'late',
  open: (cluster) => prometheusWatches(cluster),
});
