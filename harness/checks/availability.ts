import type { Millis, Observation } from '../history/observation.js';
import { isBuiltinProbe, type ProbeObservation } from '../history/probe.js';
import type { Disruption } from '../history/run-record.js';
import { SECOND } from '../support/units.js';
import type { RunState } from './run-state.js';

/** What each node last said of one probe. */
export type ProbeStates = Map<string, Pick<ProbeObservation, 'node' | 'peer' | 'state'>>;

/** A node that is out of service has no clients. If none is left, then nothing is served. */
export function isDown(states: ProbeStates, runState: RunState): boolean {
  const inService = (node?: string): boolean => node === undefined || !runState.disruption(5 * SECOND, node);
  const all = [...states.values()];
  const serving = all.filter(({ node, peer }) => inService(node) && inService(peer));
  if (serving.length === 0) return all.every(({ peer, state }) => peer === undefined && state !== 'ok');
  return serving.some(({ state }) => state === 'failed' || state === 'slow');
}

/**
 * Whether a user's probe counts from this observation on. The suite may have yet to install its target, so it counts
 * once every node has had an answer, or else from the first upgrade, roll or soak.
 */
export function startsCounting(observation: Observation, states: ProbeStates): boolean {
  if (observation.kind === 'phase') return ['upgrade', 'roll', 'soak'].includes(observation.type);
  return states.size > 0 && [...states.values()].every(({ state }) => state === 'ok');
}

export const isHandedOver = (runState: RunState): boolean => !runState.settingUp && !runState.phase('workload');

/** An outage begins when its first request is sent. This is how much of it had passed when `result` told of it. */
export function unseenMs(result: Observation, countedTo: Millis, runState: RunState): number {
  if (result.kind !== 'probe' && (result.kind !== 'api-probe' || result.ok)) return 0;
  return Math.max(0, result.at - Math.max(runState.failingSince(result), countedTo));
}

/** Pods are ready before each node's proxy leads to them, and a request that is sent meanwhile takes seconds to fail. */
const comingUpMs = 10 * SECOND;

interface Tally {
  readonly states: ProbeStates;
  /** The keys of `states` that have had an answer since the cluster was set up. */
  readonly answered: Set<string>;
  isCounting: boolean;
  ms: number;
  longestMs: number;
  outages: number;
  /** How long the present outage has lasted. */
  openMs?: number;
  countedTo: Millis;
  /** Time that is not counted yet. It is added if an outage begins now. */
  unseenMs: number;
}

/** The time for which each probe failed or was slow, since the cluster was handed over. */
export interface Availability {
  elapse(to: Millis): void;
  observe(observation: Observation): void;
  disruption(): Disruption[];
}

export function createAvailability(runState: RunState): Availability {
  const tallies = new Map<string, Tally>();

  let hasWorked = false;
  let comingUpUntil = -Infinity;

  return {
    elapse(to) {
      if (!isHandedOver(runState)) return;
      for (const [name, tally] of tallies) {
        const ms = to - runState.now + tally.unseenMs;
        tally.unseenMs = 0;
        const troubled = [...tally.states].filter(([, { state }]) => state !== 'ok');
        const isOut = troubled.length > 0 && tally.isCounting && isDown(tally.states, runState);
        const isComingUp =
          to <= comingUpUntil && isBuiltinProbe(name) && !troubled.some(([key]) => tally.answered.has(key));
        if (!isOut || isComingUp) {
          tally.openMs = undefined;
          if (isOut) tally.unseenMs = ms;
          continue;
        }
        if (tally.openMs === undefined) tally.outages += 1;
        tally.openMs = (tally.openMs ?? 0) + ms;
        tally.ms += ms;
        tally.countedTo = to;
        tally.longestMs = Math.max(tally.longestMs, tally.openMs);
      }
    },
    observe(observation) {
      const { kind } = observation;
      if (kind === 'phase' && (hasWorked ||= startsCounting(observation, new Map())))
        for (const tally of tallies.values()) tally.isCounting = true;
      if (kind === 'phase' && (observation.type === 'install' || observation.type === 'restore'))
        comingUpUntil = observation.at + comingUpMs * (runState.cluster?.timeScale ?? 1);
      const isApiGap = kind === 'gap' && observation.source === 'api';
      if (kind !== 'probe' && kind !== 'api-probe' && !isApiGap) return;
      const { name, node, peer, state } =
        observation.kind === 'probe'
          ? observation
          : ({
              name: 'api',
              state: observation.kind !== 'api-probe' ? 'unknown' : observation.ok ? 'ok' : 'failed',
            } as Omit<ProbeObservation, 'at' | 'kind'>);
      const tally = tallies.get(name) ?? {
        states: new Map(),
        answered: new Set(),
        ms: 0,
        longestMs: 0,
        outages: 0,
        countedTo: -Infinity,
        unseenMs: 0,
        isCounting: hasWorked || isBuiltinProbe(name),
      };
      tallies.set(name, tally);
      const key = `${node} ${peer}`;
      tally.states.set(key, { node, peer, state });
      if (state === 'ok') tally.answered.add(key);
      else if (runState.settingUp) tally.answered.delete(key);
      tally.isCounting ||= startsCounting(observation, tally.states);
      if (isHandedOver(runState))
        tally.unseenMs = Math.max(tally.unseenMs, unseenMs(observation, tally.countedTo, runState));
    },
    disruption: () =>
      [...tallies].map(([name, { ms, longestMs, outages }]) => ({
        name,
        seconds: Math.round(ms / 100) / 10,
        longestSeconds: Math.round(longestMs / 100) / 10,
        outages,
      })),
  };
}
