import { hasDay } from '../history/clock.js';
import type { Finding } from '../history/judgement.js';
import type { Millis, Observation, Origin } from '../history/observation.js';
import { assess, type Phrases } from './assess.js';
import type { Scene } from './scene.js';

/**
 * What a moment of trouble counts toward: the check's limit, its wider bound for planned work, or nothing, as while
 * the cluster is being installed or cannot be seen.
 */
export type Standing = 'counts' | 'planned' | 'excused';

/** One stretch of trouble with one subject. */
export interface Trouble<Data> {
  readonly subject: string;
  readonly data: Data;
  /** It began while the suite tolerated the check. */
  readonly tolerated: boolean;
  from: Millis;
  /** When it was last known to be going on. */
  last: Millis;
  /** With no further sighting it is over at this time. Infinity for a state, which lasts until it is ended. */
  lapsesAt: Millis;
  /** Where the saved evidence that showed it ends. */
  evidenceEnds: Millis;
  standing: Standing;
  readonly spent: Record<Standing, number>;
  clear: boolean;
  fatal: boolean;
  readonly evidence: Origin[];
  evidenceOmitted: number;
}

export interface TroubleRules<Data> {
  /** It fails once it has lasted longer. Without a limit it is a warning. */
  readonly limitMs?: number;
  readonly plannedMs?: number;
  /** Shorter trouble is not worth a warning. */
  readonly noticeMs?: number | ((trouble: Trouble<Data>) => number);
  readonly data: () => Data;
  readonly standing?: (trouble: Trouble<Data>) => Standing;
  readonly describe: (trouble: Trouble<Data>, phrases: Phrases) => Pick<Finding, 'summary' | 'details' | 'likelyCause'>;
}

export interface Sighting {
  /** When it began, if that is known to be earlier. */
  readonly since?: Millis | undefined;
  /** For a message that repeats while the trouble lasts: the silence that means it is over. */
  readonly lapseMs?: number | undefined;
  /** No passing blip: evidence or an install that ends here fails, however briefly the trouble was seen. */
  readonly clear?: boolean;
  /** It fails whatever happens next. */
  readonly fatal?: boolean;
  /** The evidence to keep for an observation that is no line of a file. */
  readonly quote?: string;
}

/** The open troubles of one sort, by subject. Each call takes the observation that is the reason for it. */
export interface Troubles<Data> {
  see(subject: string, by: Observation, sighting?: Sighting): Trouble<Data>;
  get(subject: string, by: Observation): Trouble<Data> | undefined;
  /** Those that the observation can speak for. */
  all(by: Observation): Trouble<Data>[];
  /** Its state has passed, but it is the same trouble if it is seen again within `lapseMs`. */
  release(subject: string, by: Observation, lapseMs: number): void;
  end(subject: string, by: Observation): void;
  /** Ends it only if the observation is later than its last sighting. */
  overrule(subject: string, by: Observation): void;
}

/** The judge's side of a record of troubles. */
export interface TroubleKeeper {
  /** Time passes, in the scene as it was before the next observation. */
  elapse(to: Millis): void;
  busy(): boolean;
  installFailed(): void;
  open(): Finding[];
}

export interface Ledger {
  /** The user raised the check's limit, so trouble that can be measured is held to it and to nothing less. */
  readonly lenient: boolean;
  tolerates(at: Millis): boolean;
  /** Takes the finding of a trouble that is over. */
  file(finding: Finding): void;
}

const evidenceKept = 5;

export function createTroubles<Data>(
  rules: TroubleRules<Data>,
  scene: Scene,
  ledger: Ledger,
): Troubles<Data> & TroubleKeeper {
  const open = new Map<string, Trouble<Data>>();
  const standingOf = (trouble: Trouble<Data>): Standing => rules.standing?.(trouble) ?? 'counts';
  // Nothing says whether a file with no clock is older or newer than another, so it speaks only for itself.
  const keyOf = (subject: string, by: Observation): string =>
    scene.cluster || hasDay(by.at) ? subject : `${subject}\n${by.origin?.source}`;

  function prolong(trouble: Trouble<Data>, to: Millis): void {
    if (to <= trouble.last) return;
    trouble.spent[standingOf(trouble)] += to - trouble.last;
    trouble.last = to;
  }

  function close(key: string, trouble: Trouble<Data>): void {
    open.delete(key);
    const finding = assess(trouble, rules, scene, { ongoing: false, lenient: ledger.lenient });
    if (finding) ledger.file(finding);
  }

  function begin(subject: string, by: Observation, from: Millis): Trouble<Data> {
    return {
      subject,
      data: rules.data(),
      tolerated: ledger.tolerates(by.at),
      from,
      last: from,
      lapsesAt: -Infinity,
      evidenceEnds: by.at,
      standing: 'counts',
      spent: { counts: 0, planned: 0, excused: 0 },
      clear: false,
      fatal: false,
      evidence: [],
      evidenceOmitted: 0,
    };
  }

  function see(subject: string, by: Observation, sighting: Sighting = {}): Trouble<Data> {
    const key = keyOf(subject, by);
    const since = Math.min(sighting.since ?? by.at, by.at);
    const earlier = open.get(key);
    if (earlier && since > earlier.lapsesAt && earlier.evidenceEnds > earlier.lapsesAt) close(key, earlier);
    const trouble = open.get(key) ?? begin(subject, by, since);
    open.set(key, trouble);
    // In a run, a finding keeps its `from`, by which those who follow the run know it.
    if (!scene.cluster) trouble.from = Math.min(trouble.from, since);
    prolong(trouble, by.at);
    if (trouble.lapsesAt !== Infinity) trouble.lapsesAt = trouble.last + (sighting.lapseMs ?? Infinity);
    trouble.evidenceEnds = Math.max(trouble.evidenceEnds, scene.extent(by)?.until ?? by.at);
    trouble.standing = standingOf(trouble);
    trouble.clear = sighting.clear ?? trouble.clear;
    trouble.fatal ||= sighting.fatal ?? false;
    const text = by.origin?.line === undefined ? (sighting.quote ?? by.origin?.text) : by.origin.text;
    if (text !== undefined) keepEvidence(trouble, { source: by.kind, ...by.origin, text });
    return trouble;
  }

  function end(subject: string, by: Observation): void {
    const key = keyOf(subject, by);
    const trouble = open.get(key);
    if (!trouble) return;
    if (trouble.lapsesAt === Infinity) prolong(trouble, by.at);
    close(key, trouble);
  }

  function elapse(to: Millis): void {
    for (const [key, trouble] of open) {
      if (scene.cluster && trouble.lapsesAt === Infinity) prolong(trouble, to);
      else if ((scene.cluster ? to : Math.min(to, trouble.evidenceEnds)) > trouble.lapsesAt) close(key, trouble);
    }
  }

  return {
    see,
    end,
    overrule(subject, by) {
      if (by.at > (open.get(keyOf(subject, by))?.last ?? Infinity)) end(subject, by);
    },
    elapse,
    get: (subject, by) => open.get(keyOf(subject, by)),
    all: (by) => [...open].filter(([key, { subject }]) => key === keyOf(subject, by)).map(([, trouble]) => trouble),
    release(subject, by, lapseMs) {
      const trouble = open.get(keyOf(subject, by));
      if (trouble?.lapsesAt === Infinity) trouble.lapsesAt = by.at + lapseMs;
    },
    busy: () => open.size > 0,
    installFailed() {
      for (const trouble of open.values()) trouble.fatal ||= trouble.clear;
    },
    open: () =>
      [...open.values()].flatMap((trouble) => {
        const ongoing = !!scene.cluster || trouble.evidenceEnds <= trouble.lapsesAt;
        return assess(trouble, rules, scene, { ongoing, lenient: ledger.lenient }) ?? [];
      }),
  };
}

function keepEvidence(trouble: Trouble<unknown>, origin: Origin): void {
  if (trouble.evidence.at(-1)?.text === origin.text) return;
  if (trouble.evidence.length === evidenceKept) {
    trouble.evidence.splice(evidenceKept - 2, 1);
    trouble.evidenceOmitted += 1;
  }
  trouble.evidence.push(origin);
}
