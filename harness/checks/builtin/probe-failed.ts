import { builtinProbes, isBuiltinProbe, type ProbeObservation } from '../../history/probe.js';
import { MINUTE, SECOND } from '../../support/units.js';
import { defineCheck } from '../check.js';
import type { Attribution, Incident } from '../incident.js';
import { detail, nodeSubject } from '../names.js';

/** After a node is back, its proxy has to learn the Services, and the other nodes the address of its pod. */
const recoveryMs = MINUTE;
/** A probe that fails again within this time has not recovered. One success excuses nothing. */
const stableMs = 10 * SECOND;

export default defineCheck({
  id: 'probe-failed',
  about: 'The API takes writes, new pods start, and pods reach DNS, a Service and each other.',
  limits: {
    after: { type: 'duration', default: '30s', about: 'How long a probe may fail or be slow.' },
    planned: { type: 'duration', default: '15m', about: 'The same while a fault or planned work may explain it.' },
    silent: { type: 'duration', default: '2m', about: "How long a node's probes may go unheard." },
  },
  needs: ['probe', 'probe-log'],
  reads: [],
  causes: [
    'etcd-alarm',
    'etcd-quorum',
    'leader-missing',
    'node-not-ready',
    'node-unhealthy',
    'disk-pressure',
    'image-pull',
    'unit-failed',
    'etcd-slow',
  ],
  skip: ({ cluster }) => (cluster ? undefined : 'only a run has probes'),
  start({ limits, runState, track }) {
    function attribution({ name, node, peer, state }: ProbeObservation): Attribution {
      // A suite that tolerates a check is breaking something in a way of its own.
      const isExplained = (graceMs: number): boolean =>
        runState.toleratingAny(graceMs) || [node, peer].some((each) => each && runState.disruption(graceMs, each));
      if (runState.settingUp || isExplained(0)) return 'excused';
      if (node !== undefined && runState.inGap('probe-log', node)) return 'excused';
      // That is for api-unavailable to judge, by its own limits.
      if ((node === undefined || state === 'unknown') && runState.apiFailing(stableMs)) return 'excused';
      // Unlike excused time, this keeps the end of a run waiting until the probe is back.
      if (isExplained(recoveryMs)) return 'planned';
      if (peer !== undefined) return 'counts';
      const disruption = runState.disruption(recoveryMs);
      // A fault may have taken the very pods that answer. A drain moves them first, but the only node has nowhere to.
      if (disruption === 'fault') return runState.cluster?.nodes.length === 1 ? 'excused' : 'planned';
      const isControlPlane = node === undefined && runState.controlPlaneAway(recoveryMs);
      return disruption && (state === 'slow' || name === 'new-pod' || isControlPlane) ? 'planned' : 'counts';
    }

    const data = (): { probe?: ProbeObservation } => ({});
    const attributionOf = ({ data: { probe } }: Incident<ReturnType<typeof data>>): Attribution =>
      probe ? attribution(probe) : 'excused';
    const outages = track({
      data,
      limitMs: limits.after,
      plannedMs: limits.planned,
      noticeMs: stableMs,
      attribution: attributionOf,
      describe: ({ data: { probe } }, { was, span }) => ({
        summary: `${was} ${probe?.state === 'slow' ? 'slow' : 'failing'} ${span}`,
        details: [...detail('probe', builtinProbes[probe?.name ?? '']), ...detail('last error', probe?.error)],
      }),
    });
    const silences = track({
      data,
      limitMs: limits.silent,
      plannedMs: limits.planned,
      noticeMs: MINUTE,
      attribution: attributionOf,
      describe: (_, { was, span }) => ({ summary: `${was} without a running pod of the probes ${span}` }),
    });

    return {
      probe(probe) {
        const { name, node, peer, state, error } = probe;
        // A probe of the user's is a check of its own.
        if (!isBuiltinProbe(name)) return;
        const subject = ['probe', name, node, peer].filter(Boolean).join('/');
        if (state === 'failed' || state === 'slow') outages.see(subject, probe, { quote: error }).data.probe = probe;
        else outages.release(subject, probe, stableMs);
        if (node === undefined || name !== 'dns') return;
        if (state === 'unknown') silences.see(nodeSubject(node), probe).data.probe = probe;
        else silences.end(nodeSubject(node), probe);
      },
    };
  },
});
