import type { Condition, Millis, Observation, ObservationOf } from '../../history/observation.js';
import { DAY, MINUTE } from '../../support/units.js';
import type { Check } from '../check.js';
import { controllerSubject, nodeSubject, podName, podSubject } from '../names.js';
import { unlessStateIsRecorded } from '../states.js';
import { repeatingSince, resolveTimeoutOf } from '../warnings.js';
import type { Observed, StatusConditions } from './observations.js';

/** What one observation says of one subject. */
export interface Sighting<Shown = Observed[keyof Observed]> {
  readonly subject: string;
  /** A copy, so that a check cannot change what other checks see. */
  readonly shown: Shown;
  readonly gone?: boolean | undefined;
  /** When it last changed, by the cluster's clock, if it says. */
  readonly since?: Millis | undefined;
  /** Only work or a fault on this node explains it. Otherwise any does. */
  readonly onlyNode?: string;
  /** Of an object, whose state lasts until it changes: the watch that would show that. */
  readonly resource?: string;
  /** Of a sample or an event, which speaks only for its own moment: the silence that ends a series of them. */
  readonly resolveTimeoutMs?: number;
}

interface SubjectKind<Shown> extends Pick<Check, 'needs' | 'reads' | 'skip'> {
  readonly kind: Observation['kind'];
  readonly sight: (observation: Observation) => Sighting<Shown>;
}

function from<Kind extends Observation['kind'], Shown>(
  kind: Kind,
  evidence: Pick<Check, 'needs' | 'reads' | 'skip'>,
  sight: (observation: ObservationOf<Kind>) => Sighting<Shown>,
): SubjectKind<Shown> {
  return { kind, ...evidence, sight: sight as SubjectKind<Shown>['sight'] };
}

function newest(...times: (Millis | undefined)[]): Millis | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.max(...known) : undefined;
}

const changedAt = (conditions: readonly Condition[]): Millis | undefined =>
  newest(...conditions.map(({ since }) => since));

const byType = (conditions: readonly Condition[]): StatusConditions =>
  Object.fromEntries(conditions.map(({ type, status, reason, message }) => [type, { status, reason, message }]));

function podChangedAt({ uid, startedAt, unready, terminating, containers }: ObservationOf<'pod'>): Millis | undefined {
  // A row of a table gives the pod's age, and nothing of when it came to be as it is.
  if (uid === undefined) return undefined;
  const deletedAt = terminating?.dueAt && terminating.dueAt - (terminating.graceMs ?? 0);
  const ofContainers = containers.flatMap((each) => [each.startedAt, each.lastExit?.at]);
  return newest(startedAt, unready?.since, deletedAt, ...ofContainers);
}

const onlyRuns: Check['skip'] = ({ cluster }) => (cluster ? undefined : 'only a run records this');

/** How each published type comes from the history. */
export const subjects: { readonly [Name in keyof Observed]: SubjectKind<Observed[Name]> } = {
  pod: from('pod', { needs: ['objects/pods'], reads: ['pods'] }, (pod) => ({
    subject: podSubject(podName(pod)),
    resource: 'pods',
    gone: pod.deleted,
    since: podChangedAt(pod),
    shown: {
      namespace: pod.namespace,
      name: pod.name,
      labels: { ...pod.labels },
      node: pod.node,
      phase: pod.phase,
      ready: pod.phase === 'Running' && !pod.unready && pod.containers.every(({ ready, exited }) => ready || exited),
      terminating: pod.terminating !== undefined,
      containers: pod.containers.map(({ name, image, ready, restarts, waiting, lastExit }) => ({
        ...{ name, image, ready, restarts, waiting: waiting?.reason },
        lastExit: lastExit && { code: lastExit.code, reason: lastExit.reason },
      })),
    },
  })),
  node: from(
    'node',
    { needs: ['objects/nodes'], reads: ['nodes'] },
    ({ name, unschedulable, kubeletVersion, conditions, cordonedAt, deleted }) => ({
      subject: nodeSubject(name),
      resource: 'nodes',
      onlyNode: name,
      gone: deleted,
      since: unschedulable && cordonedAt === undefined ? undefined : newest(changedAt(conditions), cordonedAt),
      shown: { name, unschedulable, kubeletVersion, conditions: byType(conditions) },
    }),
  ),
  controller: from(
    'controller',
    {
      needs: ['objects/deployments', 'objects/statefulsets', 'objects/daemonsets'],
      reads: ['controllers'],
      skip: unlessStateIsRecorded,
    },
    (controller) => {
      const { type, namespace, name, desired, available, updated } = controller;
      return {
        subject: controllerSubject(controller),
        resource: `${type}s`,
        gone: controller.deleted,
        since: controller.blocked?.since,
        shown: { type, namespace, name, desired, available, updated },
      };
    },
  ),
  budget: from(
    'budget',
    { needs: ['objects/poddisruptionbudgets'], reads: ['budgets'] },
    ({ namespace, name, disruptionsAllowed, deleted }) => ({
      subject: ['budget', namespace, name].filter(Boolean).join('/'),
      resource: 'poddisruptionbudgets',
      gone: deleted,
      shown: { namespace, name, disruptionsAllowed },
    }),
  ),
  operator: from(
    'operator',
    {
      needs: ['objects/clusteroperators'],
      reads: ['operators'],
      skip: ({ cluster, hasOperators }) => (cluster && !hasOperators ? 'no cluster operators were watched' : undefined),
    },
    ({ name, conditions }) => ({
      subject: `operator/${name}`,
      resource: 'clusteroperators',
      gone: conditions.length === 0,
      since: changedAt(conditions),
      shown: { name, conditions: byType(conditions) },
    }),
  ),
  event: from('event', { needs: ['objects/events'], reads: ['events'] }, (event) => {
    const { subject, type, reason, message, count } = event;
    return {
      subject,
      resolveTimeoutMs: resolveTimeoutOf(event),
      since: repeatingSince(event),
      shown: { object: subject, type, reason, message, count },
    };
  }),
  disk: from('disk', { needs: ['disk'], reads: [], skip: onlyRuns }, ({ node, mount, sizeBytes, availableBytes }) => ({
    subject: `disk/${node}${mount}`,
    resolveTimeoutMs: MINUTE,
    onlyNode: node,
    shown: { node, mount, sizeBytes, availableBytes },
  })),
  measurement: from('measure', { needs: [], reads: [], skip: onlyRuns }, ({ name, value, unit }) => ({
    subject: `measurement/${name}`,
    // A suite takes samples as seldom as it likes.
    resolveTimeoutMs: 365 * DAY,
    shown: { name, value, unit },
  })),
};
