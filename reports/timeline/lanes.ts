import type { Condition, Observation, ObservationOf } from '../../harness/history/observation.js';
import type { Place, SpanStore, State } from './spans.js';

/** From top to bottom. */
export const groups = {
  run: 'Run',
  findings: 'Findings',
  api: 'API',
  nodes: 'Nodes',
  etcd: 'etcd',
  operators: 'Operators',
  gaps: 'Not observed',
} as const;

export interface Canvas {
  readonly store: SpanStore;
  /** A live run saw changes as they came. Saved evidence has only what the cluster says of their time. */
  live: boolean;
}

type Painters = { [Kind in Observation['kind']]?: (observation: ObservationOf<Kind>, canvas: Canvas) => void };

const apiLane: Place = { group: groups.api, lane: 'availability' };
const faultLane: Place = { group: groups.run, lane: 'faults' };
const nodeRows = { ready: 0, step: 1, cordon: 2, pressure: 3 };
const nodeRow = (lane: string, row: keyof typeof nodeRows): Place => ({
  group: groups.nodes,
  lane,
  row: nodeRows[row],
});

const endings = {
  passed: {},
  failed: { tone: 'bad', detail: 'failed' },
  'cut-short': { detail: 'cut short' },
} as const;

const painters: Painters = {
  cluster: (_, canvas) => void (canvas.live = true),

  phase({ at, name, type, state, release, error }, { store }) {
    const place = { group: groups.run, lane: 'phases', row: type === 'roll' ? 1 : 0 };
    if (state === 'started') store.set(place, name, at, { tone: 'work', label: release ? `${name} ${release}` : name });
    else store.end(place, name, at, { ...endings[state], ...(error ? { detail: error } : {}) });
  },

  step({ at, node, step, state }, { store }) {
    if (state === 'started') store.set(nodeRow(node, 'step'), step, at, { tone: 'work', label: step });
    else store.end(nodeRow(node, 'step'), step, at, endings[state]);
  },

  fault({ at, id, state, description }, { store }) {
    store.set(faultLane, String(id), at, state === 'injected' ? { tone: 'fault', label: description } : null);
  },

  tolerate({ at, check, state }, { store }) {
    store.set(faultLane, check, at, state === 'started' ? { tone: 'work', label: `tolerating ${check}` } : null);
  },

  gap({ at, source, subject, state, reason, filled }, { store }) {
    const thing = `gap ${source} ${subject}`;
    const places: Place[] = [{ group: groups.gaps, lane: source }];
    if (source === 'api') places.push(apiLane);
    if (source === 'etcd') places.push({ group: groups.etcd, lane: subject });
    if (source === 'objects' && subject === 'nodes') places.push({ group: groups.nodes, lane: EVERY_LANE });
    for (const place of places) {
      if (state === 'opened')
        store.set(place, thing, at, { tone: 'gap', label: `${subject} not observed`, detail: reason });
      else store.end(place, thing, at, filled ? { tone: 'filled', label: `${subject} read afterwards` } : {});
    }
  },

  node({ at, name, unschedulable, conditions, deleted }, canvas) {
    const { store } = canvas;
    for (const condition of conditions) {
      const { type, status } = condition;
      const isReady = type === 'Ready';
      let state: State | null = null;
      if (isReady && status === 'True') state = { tone: 'good', label: 'Ready' };
      else if (isReady) state = { tone: 'bad', label: 'NotReady', detail: detailOf(condition) };
      else if (status === 'True' && /Pressure$|Unavailable$/.test(type)) {
        state = { tone: 'warn', label: type, detail: detailOf(condition) };
      }
      store.set(
        nodeRow(name, isReady ? 'ready' : 'pressure'),
        type,
        startOf(condition, at, canvas),
        deleted ? null : state,
      );
    }
    store.set(nodeRow(name, 'cordon'), '', at, unschedulable && !deleted ? { tone: 'work', label: 'cordoned' } : null);
  },

  operator({ at, name, conditions }, canvas) {
    for (const condition of conditions) {
      const state = operatorStates[`${condition.type}=${condition.status}`];
      const row = ['Available', 'Degraded', 'Progressing'].indexOf(condition.type);
      if (row < 0) continue;
      const place = { group: groups.operators, lane: name, row };
      const shown = state ? { ...state, detail: detailOf(condition) } : null;
      canvas.store.set(place, condition.type, startOf(condition, at, canvas), shown);
    }
  },

  'api-probe'({ at, ok, error }, { store }) {
    const state: State = ok
      ? { tone: 'good', label: 'available' }
      : { tone: 'bad', label: 'unavailable', detail: error };
    store.sample(apiLane, '', at, state);
  },

  'etcd-status'({ at, member, state, error }, { store }) {
    const tone = ({ healthy: 'good', unhealthy: 'warn', down: 'bad' } as const)[state];
    store.sample({ group: groups.etcd, lane: member }, '', at, { tone, label: state, detail: error });
  },

  'etcd-metrics'({ at, member, isLeader, hasLeader }, { store }) {
    const following = hasLeader ? null : ({ tone: 'warn', label: 'no leader' } as const);
    store.sample(
      { group: groups.etcd, lane: member, row: 1 },
      '',
      at,
      isLeader ? { tone: 'work', label: 'leader' } : following,
    );
  },
};

/** Spans in a lane of this name are drawn over the first row of each lane of its group. */
export const EVERY_LANE = '*';

const operatorStates: Readonly<Record<string, State>> = {
  'Available=False': { tone: 'bad', label: 'Unavailable' },
  'Degraded=True': { tone: 'warn', label: 'Degraded' },
  'Progressing=True': { tone: 'work', label: 'Progressing' },
};

function startOf({ since }: Condition, at: number, { live }: Canvas): number {
  return live || !since ? at : since;
}

function detailOf({ reason, message }: Condition): string {
  return [reason, message].filter(Boolean).join(': ');
}

/** Draws an observation in the lanes that it concerns. Kinds that have no lane are ignored. */
export function paint(observation: Observation, canvas: Canvas): void {
  const painter = painters[observation.kind] as ((observation: Observation, canvas: Canvas) => void) | undefined;
  painter?.(observation, canvas);
}
