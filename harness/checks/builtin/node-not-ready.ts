import type { NodeObservation, SymptomObservation } from '../../history/observation.js';
import { MINUTE, SECOND } from '../../support/units.js';
import { defineCheck } from '../check.js';
import { detail, nodeSubject } from '../names.js';
import { reasonOf } from '../states.js';

/** The node controller waits up to 50 seconds for a heartbeat, so it can mark a node after the work is over. */
const settleMs = 90 * SECOND;
/** A kubelet repeats what keeps it from being ready every few seconds. */
const complaintTimeoutMs = 30 * SECOND;
/** A kubelet says this only in its first seconds. */
const justStarted = /may not have completed yet/;

export default defineCheck({
  id: 'node-not-ready',
  about: 'Nodes stay Ready, and come back from a planned reboot.',
  limits: {
    after: { type: 'duration', default: '1m', about: 'How long a node may be unready with no work on it.' },
    planned: { type: 'duration', default: '15m', about: 'How long it may be unready for planned work.' },
  },
  needs: ['objects/nodes'],
  reads: ['nodes', 'events', 'intervals', 'kubelet-log'],
  causes: ['boot-failed', 'kernel-error', 'cert-expired', 'disk-pressure', 'oom-killed', 'api-unavailable'],
  start({ limits, runState, track }) {
    /** Nodes that saved evidence shows to be rebooting for an update, or joining. */
    const expected = new Set<string>();
    const joined = new Set<string>();
    const unready = track({
      limitMs: limits.after,
      plannedMs: limits.planned,
      noticeMs: ({ attribution }) => (runState.cluster ? 0 : attribution === 'planned' ? limits.planned : limits.after),
      data: () => ({ why: undefined as string | undefined }),
      attribution: ({ subject }) => {
        if (runState.settingUp || runState.inGap('objects', 'nodes')) return 'excused';
        const planned =
          expected.has(subject) ||
          runState.underMaintenance(subject.slice('node/'.length), settleMs) ||
          runState.controlPlaneAway(settleMs);
        return planned ? 'planned' : 'counts';
      },
      describe: ({ data }, { was, span }) => ({ summary: `${was} unready ${span}`, details: detail('why', data.why) }),
    });

    function observeNode(node: NodeObservation): void {
      const subject = nodeSubject(node.name);
      const ready = node.conditions.find(({ type }) => type === 'Ready');
      if (!runState.cluster) unready.overrule(nodeSubject(undefined), node);
      if (node.deleted || ready?.status === 'True') return unready.end(subject, node);
      if (!ready) return;
      const since = runState.clusterTime(ready.since);
      const joining = (since ?? node.at) - (node.createdAt ?? -Infinity) < MINUTE && since !== node.at;
      if (!runState.cluster && (joining || node.update?.state === 'working')) expected.add(subject);
      // `get nodes --watch` lists a node again when it is no longer new.
      if (joining) joined.add(subject);
      else if (joined.delete(subject)) expected.delete(subject);
      const why = reasonOf(ready);
      const quote = `node ${node.name}: Ready is ${ready.status}`;
      const incident = unready.see(subject, node, { since, conclusive: !justStarted.test(why ?? ''), quote });
      incident.data.why = why;
    }

    /** A run watches the nodes themselves. */
    function observeSignal(signal: SymptomObservation): void {
      const subject = nodeSubject(signal.node);
      if (signal.signal === 'node-rebooting') expected.add(subject);
      else if (signal.signal === 'node-ready') {
        unready.end(subject, signal);
        expected.delete(subject);
      } else if (signal.signal === 'node-not-ready' || signal.signal === 'node-unwell') {
        // Every kubelet starts without a network, so only time makes that complaint a failure.
        const starting = /network (?:plugin )?(?:is )?not ready|may not have completed yet/i.test(signal.detail ?? '');
        // A kubelet logs that it is ready again only at a verbosity that few clusters use.
        const resolveTimeoutMs =
          signal.signal === 'node-unwell' ? complaintTimeoutMs : signal.detail && !signal.event ? settleMs : undefined;
        const { data } = unready.see(subject, signal, {
          since: signal.at - (signal.tookMs ?? 0),
          resolveTimeoutMs,
          conclusive: !starting,
        });
        data.why = signal.detail ?? data.why;
      }
    }

    return {
      node: observeNode,
      signal(signal) {
        if (!runState.cluster && signal.signal.startsWith('node-')) observeSignal(signal);
      },
    };
  },
});
