import type { SignalObservation } from '../history/observation.js';
import { MINUTE } from '../support/units.js';
import type { Scene } from './scene.js';
import type { Sighting } from './troubles.js';

/** The kubelet complains of a stuck pod at each sync, which is at most 90 seconds after the last. */
export const podSyncLapseMs = 2 * MINUTE;
/** Its back-off stops growing at 5 minutes, and so does the wait between updates of an event that keeps repeating. */
export const backOffLapseMs = 6 * MINUTE;

/** The sighting of a message that repeats while its trouble lasts. An event stands for all its repeats. */
export function repeating({ event }: SignalObservation, scene: Scene, lapseMs: number): Sighting {
  return event ? { since: scene.clusterTime(event.firstAt), lapseMs: Math.max(lapseMs, backOffLapseMs) } : { lapseMs };
}
