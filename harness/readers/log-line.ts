import type { Millis, Observation, Origin } from '../history/observation.js';
import { clip, signalsIn } from './signals.js';

export interface LogLine {
  readonly at: Millis;
  readonly node?: string;
  /** `kubelet`, `kernel`, `etcd`, `drain`. Messages are known by their words, since units are named in many ways. */
  readonly unit: string;
  readonly message: string;
  readonly origin: Origin;
}

/** The part of a user's rule that a reader needs. */
export interface LinePattern {
  readonly name: string;
  readonly pattern: string;
}

/** Turns a line into what it means: known signals, and matches of the user's rules. Most lines mean nothing. */
export function createLogParser(rules: readonly LinePattern[]): (line: LogLine) => Observation[] {
  const patterns = rules.map(({ name, pattern }) => ({ name, expression: new RegExp(pattern) }));
  return ({ at, node, message, origin: whole }) => {
    const signals = signalsIn(message);
    const matched = patterns.filter(({ expression }) => expression.test(message));
    if (signals.length === 0 && matched.length === 0) return [];
    const origin = { ...whole, text: clip(whole.text) };
    return [
      ...signals.map((signal): Observation => ({ kind: 'signal', at, ...signal, node: signal.node ?? node, origin })),
      ...matched.map(({ name }): Observation => ({ kind: 'rule-match', at, rule: name, node, origin })),
    ];
  };
}
