import type { Attempt } from '../../reports/flakes/own-runs.js';
import {
  ballot,
  outcomeOf,
  testOf,
  type KnownTest,
  type Outcome,
  type RunResult,
} from '../../reports/flakes/results.js';
import { clip, firstLine } from '../../reports/text.js';
import { createTestIndex, detached } from './test-index.js';

/** Gives each test one vote in each run, however often it was tried. */
export interface BallotBox {
  /** Holds an attempt until its file proves to be whole. */
  readonly offer: (attempt: Attempt) => void;
  accept(): void;
  discard(): void;
  /** Ends a run. Its complaints replace those of runs whose `rank` is not higher. */
  close(rank: number, describe: (ballots: Uint32Array) => RunResult): RunResult;
  tests(): KnownTest[];
}

export function createBallotBox(): BallotBox {
  const index = createTestIndex();
  const complaints = new Map<number, { rank: number; run: RunResult; message: string }>();
  const attempts: number[] = [];
  const messages: [test: number, message: string][] = [];
  let accepted = { attempts: 0, messages: 0 };

  return {
    offer(attempt) {
      const { outcome, message = '' } = attempt;
      const test = index.numberOf(attempt);
      attempts.push(ballot(test, outcome));
      if (outcome === 'failed' || outcome === 'flaked') messages.push([test, detached(clip(firstLine(message), 300))]);
    },
    accept() {
      accepted = { attempts: attempts.length, messages: messages.length };
    },
    discard() {
      attempts.length = accepted.attempts;
      messages.length = accepted.messages;
    },
    close(rank, describe) {
      const run = describe(oneVoteEach(attempts.splice(0), index.tests.length));
      for (const [test, message] of messages.splice(0)) {
        if (rank >= (complaints.get(test)?.rank ?? rank)) complaints.set(test, { rank, run, message });
      }
      accepted = { attempts: 0, messages: 0 };
      return run;
    },
    tests: () => index.tests.map((test, number) => ({ ...test, complaint: complaints.get(number) })),
  };
}

function oneVoteEach(attempts: readonly number[], tests: number): Uint32Array {
  const ballots = new Uint32Array(attempts.length);
  // For each test, one more than its place in `ballots`.
  const places = new Uint32Array(tests);
  let count = 0;
  for (const cast of attempts) {
    const test = testOf(cast);
    const place = (places[test] ?? 0) - 1;
    if (place >= 0) ballots[place] = ballot(test, combine(outcomeOf(ballots[place] ?? cast), outcomeOf(cast)));
    else {
      ballots[count] = cast;
      places[test] = ++count;
    }
  }
  return ballots.subarray(0, count);
}

/** Two tries of one test in one run. */
function combine(a: Outcome, b: Outcome): Outcome {
  const votes = (outcome: Outcome): boolean => outcome === 'passed' || outcome === 'failed' || outcome === 'flaked';
  if (a === b || !votes(b)) return a;
  return votes(a) ? 'flaked' : b;
}
