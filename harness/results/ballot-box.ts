import type { Attempt } from '../../reports/flakes/own-runs.js';
import {
  ballot,
  keyOf,
  type KnownTest,
  type Outcome,
  type RunResult,
  type TestId,
} from '../../reports/flakes/results.js';
import { clip, firstLine } from '../../reports/text.js';

interface Entry extends TestId {
  readonly number: number;
  complaint?: NonNullable<KnownTest['complaint']>;
  complaintRank: number;
  /** The test that followed it last time. */
  next: Entry | undefined;
  /** Its outcome so far in the run being read. */
  outcome: Outcome | undefined;
  message: string | undefined;
}

/** Numbers the tests, and gives each one vote in each run. */
export interface BallotBox {
  readonly tests: readonly KnownTest[];
  /** Holds an attempt until its file proves to be whole. */
  readonly offer: (attempt: Attempt) => void;
  accept(): void;
  discard(): void;
  /** Ends a run. Its complaints replace those of runs whose `rank` is not higher. */
  close(rank: number, describe: (ballots: Uint32Array) => RunResult): RunResult;
}

export function createBallotBox(): BallotBox {
  const tests: Entry[] = [];
  const byKey = new Map<string, Entry>();
  let previous: Entry | undefined;
  let offered: { entry: Entry; outcome: Outcome; message: string | undefined }[] = [];
  let voters: Entry[] = [];

  function entryOf(id: TestId): Entry {
    // Runs mostly list their tests in the same order, and comparing three strings is cheaper than hashing them.
    const guess = previous?.next;
    if (guess?.name === id.name && guess.classname === id.classname && guess.suite === id.suite)
      return (previous = guess);
    const key = keyOf(id);
    let entry = byKey.get(key);
    if (!entry) {
      const [suite, classname, name] = [detached(id.suite), detached(id.classname), detached(id.name)];
      entry = {
        suite,
        classname,
        name,
        number: tests.length,
        complaintRank: -Infinity,
        next: undefined,
        outcome: undefined,
        message: undefined,
      };
      tests.push(entry);
      byKey.set(key, entry);
    }
    if (previous) previous.next = entry;
    return (previous = entry);
  }

  return {
    tests,
    offer(attempt) {
      const { outcome, message } = attempt;
      const complains = outcome === 'failed' || outcome === 'flaked';
      offered.push({
        entry: entryOf(attempt),
        outcome,
        message: complains ? detached(clip(firstLine(message ?? ''), 300)) : undefined,
      });
    },
    accept() {
      for (const { entry, outcome, message } of offered) {
        if (entry.outcome === undefined) voters.push(entry);
        entry.outcome = combine(entry.outcome ?? outcome, outcome);
        entry.message ??= message;
      }
      offered = [];
    },
    discard: () => void (offered = []),
    close(rank, describe) {
      const ballots = new Uint32Array(voters.length);
      voters.forEach(({ number, outcome = 'unknown' }, index) => (ballots[index] = ballot(number, outcome)));
      const run = describe(ballots);
      for (const entry of voters) {
        if (entry.message !== undefined && rank >= entry.complaintRank) {
          entry.complaint = { run, message: entry.message };
          entry.complaintRank = rank;
        }
        entry.outcome = entry.message = undefined;
      }
      voters = [];
      return run;
    },
  };
}

/** A parser's strings are views of its buffer, so keeping a name would keep a piece of every file. */
function detached(text: string): string {
  return Buffer.from(text).toString();
}

/** Two tries of one test in one run. */
function combine(a: Outcome, b: Outcome): Outcome {
  const votes = (outcome: Outcome): boolean => outcome === 'passed' || outcome === 'failed' || outcome === 'flaked';
  if (a === b || !votes(b)) return a;
  return votes(a) ? 'flaked' : b;
}
