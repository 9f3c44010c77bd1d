import type { EvidenceKind, Millis } from '../history/observation.js';
import type { Sink } from './collector.js';
import { intervalObservations, isInterval } from './intervals.js';
import { fields, isFields, list, text, time, type Fields } from './json.js';
import { eventTime, objectObservations } from './objects.js';

const evidenceKinds = new Map<string | undefined, EvidenceKind>([
  ['Pod', 'pods'],
  ['Node', 'nodes'],
  ['Event', 'events'],
  ['PodDisruptionBudget', 'budgets'],
  ['ClusterOperator', 'operators'],
  ['ClusterVersion', 'versions'],
  ['MachineConfigPool', 'pools'],
]);

/** A document with none of these words holds nothing to read, and most of a must-gather is such documents. */
export const worthParsing = new RegExp(
  String.raw`\bkind"?: *["']?(?:${[...evidenceKinds.keys()].join('|')})(?:List)?\b|` +
    'ontainerStatuses|nodeInfo|involvedObject|lastTimestamp|disruptionsAllowed|relatedObjects|startedTime|' +
    'machineCount|"locator"|"health"|lastTransitionTime',
);

/** The API leaves `kind` off the items of a list, and some tools save them that way. */
function kindByShape(object: Fields): string | undefined {
  const status = fields(object.status);
  if ('involvedObject' in object || 'regarding' in object || ('lastTimestamp' in object && 'reason' in object))
    return 'Event';
  if ('containerStatuses' in status || 'initContainerStatuses' in status || 'qosClass' in status) return 'Pod';
  if ('nodeInfo' in status) return 'Node';
  if ('disruptionsAllowed' in status) return 'PodDisruptionBudget';
  if ('machineCount' in status) return 'MachineConfigPool';
  if ('history' in status && 'desired' in status) return 'ClusterVersion';
  return 'relatedObjects' in status && 'conditions' in status ? 'ClusterOperator' : undefined;
}

/** The newest thing that an object says has happened. A deletion's time is a deadline, and lies ahead. */
function newestTime(object: Fields): Millis {
  const status = fields(object.status);
  const states = [...list(status.initContainerStatuses), ...list(status.containerStatuses)].flatMap(({ state }) =>
    Object.values(fields(state)).map(fields),
  );
  const times = [
    fields(object.metadata).creationTimestamp,
    ...list(status.conditions).flatMap((each) => [each.lastTransitionTime, each.lastHeartbeatTime]),
    ...list(status.history).flatMap((each) => [each.startedTime, each.completionTime]),
    ...states.flatMap((each) => [each.startedAt, each.finishedAt]),
  ];
  return times.reduce<number>((newest, each) => Math.max(newest, time(each) ?? 0), 0);
}

/** Reads parsed documents: objects, lists of them, origin's intervals and `etcdctl endpoint health`. */
export function createDumpReader(): (document: unknown, sink: Sink) => void {
  /** A must-gather holds many objects twice, in a list and in a file of their own. */
  const seen = new Set<string>();

  function readObject(object: Fields, listKind: string | undefined, sink: Sink): void {
    const kind = text(object.kind) ?? listKind ?? kindByShape(object);
    const holds = evidenceKinds.get(kind);
    // Other groups have kinds of the same names, such as the configuration's Node and the audit log's Event.
    if (!holds || /^(?:audit|metrics)\./.test(text(object.apiVersion) ?? '')) return;
    if (kind === 'Node' && (text(object.apiVersion) ?? 'v1') !== 'v1') return;
    sink.holds(holds);
    sink.isListing();
    const { uid, resourceVersion } = fields(object.metadata);
    const identity = text(uid) && `${text(uid)} ${text(fields(object.metadata).name)} ${text(resourceVersion)}`;
    if (identity && kind === 'Event' && seen.has(identity)) return;
    if (identity && kind === 'Event') seen.add(identity);

    const at = kind === 'Event' ? (eventTime(object) ?? 0) : newestTime(object);
    const observations = objectObservations({ ...object, kind }, { at, source: sink.source });
    sink.listedAfter(at);
    if (kind === 'Event') sink.add(...observations.filter((each) => each.kind === 'signal'));
    else sink.addListed(...observations);
  }

  function readItem(item: Fields, listKind: string | undefined, sink: Sink): void {
    if (isInterval(item)) {
      sink.holds('intervals');
      for (const at of [time(item.from), time(item.to)]) if (at !== undefined) sink.covers(at);
      sink.add(...intervalObservations(item, sink.source));
    } else if (typeof item.health === 'boolean' && typeof item.endpoint === 'string') {
      // OpenShift also lists a socket for each member, which only that member's own node can reach.
      if (item.endpoint.startsWith('unix')) return;
      const member = item.endpoint.replace(/^\w+:\/\//, '');
      const state = item.health ? 'healthy' : 'unhealthy';
      const origin = { source: sink.source, text: `${member} is ${state}` };
      sink.holds('etcd-health');
      sink.isListing();
      sink.addListed({ kind: 'etcd-status', at: 0, member, state, error: text(item.error), origin });
    } else readObject(item, listKind, sink);
  }

  return (document, sink) => {
    const { items, kind, object } = fields(document);
    const listKind = /^(\w+)List$/.exec(text(kind) ?? '')?.[1];
    const holds = evidenceKinds.get(listKind);
    if (holds) sink.holds(holds);
    // `object` is how a watch wraps what it sends.
    const all = [document, items].find(Array.isArray) ?? (listKind ? [] : [isFields(object) ? object : document]);
    // A YAML alias can name one item any number of times.
    for (const item of new Set(list(all))) readItem(item, listKind, sink);
  };
}
