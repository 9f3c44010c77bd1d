import type { Observation } from '../history/observation.js';
import { formatDuration, MINUTE } from '../support/units.js';
import { isDown, isHandedOver, startsCounting, unseenMs, type ProbeStates } from './availability.js';
import { defineCheck, type Check } from './check.js';
import type { Incident } from './incident.js';
import { detail, remember } from './names.js';
import type { DeclaredProbe } from './settings.js';

/** How long a suite has to install what a probe asks. */
const firstAnswerMs = 5 * MINUTE;

interface Outage {
  readonly nodes: Set<string>;
  /** The disruption of the outages before it, which its own time starts from. */
  earlierMs: number;
  error?: string;
}

/** A user's probe as a check. It fails when its seconds of disruption, over the whole run, pass its allowance. */
export function probeCheck({ name, http, tcp, allowMs }: DeclaredProbe): Check {
  const [subject, target] = [`probe/${name}`, http ?? tcp];
  return defineCheck({
    id: name,
    about: `Pods reach ${target} for all but ${formatDuration(allowMs)} of the run.`,
    limits: {},
    needs: ['probe-log'],
    reads: [],
    causes: ['crash-loop', 'image-pull', 'oom-killed', 'pod-stuck', 'probe-failed'],
    skip: ({ cluster }) => (cluster ? undefined : 'only a run has probes'),
    start({ runState, track }) {
      const states: ProbeStates = new Map();
      let [hasAnswered, isCounting] = [false, false];
      let latest: Incident<Outage> | undefined;
      let countedTo = -Infinity;
      const data = (): Outage => ({ nodes: new Set(), earlierMs: 0 });
      const detailsOf = ({ nodes, error }: Outage): string[] => [
        `target: ${target}`,
        ...detail('asked from', nodes),
        ...detail('last error', error),
      ];
      const counts = (): boolean => isCounting && isHandedOver(runState) && isDown(states, runState);
      const outages = track({
        data,
        limitMs: allowMs,
        noticeMs: Infinity,
        attribution: () => (counts() ? 'counts' : 'excused'),
        describe: ({ data, spent }, { was }) => ({
          summary:
            `${was} failing or slow for ${formatDuration(spent.counts - data.earlierMs)}` +
            (data.earlierMs > 0 ? `, which makes ${formatDuration(spent.counts)} in this run` : '') +
            ` (allowance ${formatDuration(allowMs)})`,
          details: detailsOf(data),
        }),
      });
      const unanswered = track({
        data,
        limitMs: firstAnswerMs,
        noticeMs: Infinity,
        attribution: () => (isHandedOver(runState) ? 'counts' : 'excused'),
        awaited: () => true,
        describe: ({ data }, { was, span }) => ({
          summary: `${was} without its first answer on every node ${span}`,
          details: detailsOf(data),
        }),
      });

      function review(observation: Observation): Incident<Outage>[] {
        // Whatever brought the review about, such as the API's own probe, is no evidence of this outage.
        const by = { ...observation, origin: undefined };
        isCounting ||= startsCounting(by, states);
        if (outages.get(subject, by)) countedTo = by.at;
        if (states.size > 0 && [...states.values()].every(({ state }) => state === 'ok')) {
          hasAnswered = true;
          unanswered.end(subject, by);
          outages.end(subject, by);
          return [];
        }
        const waiting = hasAnswered ? [] : [unanswered.see(subject, by)];
        if (!counts()) return (outages.end(subject, by), waiting);
        const outage = outages.see(subject, by);
        if (outage !== latest) {
          outage.data.earlierMs = latest?.spent.counts ?? 0;
          outage.spent.counts = outage.data.earlierMs + (by.kind === 'probe' ? unseenMs(by, countedTo, runState) : 0);
        }
        return [...waiting, (latest = outage)];
      }

      return {
        phase: review,
        step: review,
        fault: review,
        // A node comes back into service by time alone, and these come every second.
        'api-probe': review,
        probe(probe) {
          const { node, state, error } = probe;
          if (probe.name !== name) return;
          states.set(`${node}`, { node, state });
          for (const { data } of review(probe)) {
            if (state !== 'failed' && state !== 'slow') continue;
            remember(data.nodes, node);
            data.error = error;
          }
        },
      };
    },
  });
}
