/**
 * The origin of what the API said only repeats the observation's own fields, and would be an eighth of a quiet run's
 * history. It is left out of the file and put back by the reader, so these wordings are part of the format.
 */

import type { Observation } from './observation.js';

const source = 'api';
const controllerKinds = {
  deployment: 'Deployment',
  statefulset: 'StatefulSet',
  daemonset: 'DaemonSet',
  controller: '',
};

function impliedText(observation: Observation): string | undefined {
  switch (observation.kind) {
    case 'event':
      return `${observation.subject} ${observation.reason}: ${observation.message}`;
    case 'pod':
      return `Pod ${observation.name}`;
    case 'budget':
      return `PodDisruptionBudget ${observation.name}`;
    case 'controller':
      return `${controllerKinds[observation.type]} ${observation.name}`;
    default:
      return undefined;
  }
}

export function withoutImpliedOrigin(observation: Observation): object {
  const { origin, ...rest } = observation;
  return origin?.source === source && origin.text === impliedText(observation) ? rest : observation;
}

/** Changes `stored`, which is quicker than a copy. */
export function withImpliedOrigin(stored: Observation): Observation {
  const text = stored.origin ? undefined : impliedText(stored);
  return text === undefined ? stored : Object.assign(stored, { origin: { source, text } });
}
