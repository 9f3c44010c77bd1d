import { isBuiltinProbe, type ProbeObservation } from '../../harness/history/probe.js';
import { excused, type Canvas } from './canvas.js';
import { probeLane } from './places.js';
import type { State } from './spans.js';
import type { Tone } from './view.js';

const worstFirst: readonly Tone[] = ['bad', 'warn', 'planned', 'good', 'gap'];
const tones = { failed: 'bad', slow: 'warn', ok: 'good', unknown: 'gap' } as const;
const placesNamed = 3;

function stateOf({ state, node, peer, error }: ProbeObservation, canvas: Canvas): State {
  const own: State = { tone: tones[state], label: state, detail: error };
  if (state === 'ok' || state === 'unknown') return own;
  const involved = [node, peer, canvas.onlyMaster].filter((each) => each !== undefined);
  const down = involved.find((each) => canvas.disrupted.has(each));
  const isDrained = involved.some((each) => canvas.drained.has(each));
  if (down === undefined && isDrained) return { ...own, tone: 'planned', label: `${state} during drain` };
  return excused(own, canvas, down);
}

const placeOf = ({ node, peer }: ProbeObservation): string =>
  `${node ? ` from ${node}` : ''}${peer ? ` to ${peer}` : ''}`;

/** A probe may run on every node and ask every other. Its lane shows the worst of those, and says where that is. */
export function paintProbeLane(name: string, at: number, canvas: Canvas): void {
  const all = [...(canvas.probes.get(name)?.values() ?? [])]
    .map((probe) => ({ probe, state: stateOf(probe, canvas) }))
    .sort((a, b) => worstFirst.indexOf(a.state.tone) - worstFirst.indexOf(b.state.tone));
  const worst = all[0]?.state;
  // Some built-in probes run only now and then, so one that nobody hears from has no bar. A user's should always run.
  if (worst === undefined || (worst.tone === 'gap' && isBuiltinProbe(name)))
    return canvas.store.set(probeLane(name), '', at, null);
  const isNews = worst.tone !== 'good';
  const places = all.filter(({ state }) => isNews && state.tone === worst.tone).map(({ probe }) => placeOf(probe));
  const more = places.length > placesNamed ? ` and ${places.length - placesNamed} more` : '';
  canvas.store.set(probeLane(name), '', at, {
    ...worst,
    label: worst.label + places.slice(0, placesNamed).join(',') + more,
  });
}

export function observeProbe(probe: ProbeObservation, canvas: Canvas): void {
  const { name, node, peer, at } = probe;
  const known = canvas.probes.get(name) ?? new Map<string, ProbeObservation>();
  canvas.probes.set(name, known.set(`${node} ${peer}`, probe));
  paintProbeLane(name, at, canvas);
}
