import type { Attempt } from '../../reports/flakes/own-runs.js';
import { ballot, type KnownTest, type Outcome, type RunResult, type TestId } from '../../reports/flakes/results.js';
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

interface Group extends Omit<TestId, 'name'> {
  readonly byName: Map<string, Entry>;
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
  const bySuite = new Map<string, Map<string, Group>>();
  let group: Group | undefined;
  let previous: Entry | undefined;
  let offered: { entry: Entry; outcome: Outcome; message: string | undefined }[] = [];
  let voters: Entry[] = [];

  function groupOf(id: TestId): Group {
    const known = bySuite.get(id.suite)?.get(id.classname);
    if (known) return known;
    const made: Group = { suite: detached(id.suite), classname: detached(id.classname), byName: new Map() };
    bySuite.set(made.suite, (bySuite.get(made.suite) ?? new Map<string, Group>()).set(made.classname, made));
    return made;
  }

  function register({ suite, classname, byName }: Group, name: string): Entry {
    const unset = { next: undefined, outcome: undefined, message: undefined };
    const entry: Entry = { suite, classname, name, number: tests.length, complaintRank: -Infinity, ...unset };
    tests.push(entry);
    byName.set(name, entry);
    return entry;
  }

  /** Hashing a name costs a third as much as parsing its case, and most tools keep their order, so guess first. */
  function entryOf(id: TestId): Entry {
    let entry = previous?.next;
    if (entry?.name !== id.name || entry.classname !== id.classname || entry.suite !== id.suite) {
      if (group?.classname !== id.classname || group.suite !== id.suite) group = groupOf(id);
      entry = group.byName.get(id.name) ?? register(group, detached(id.name));
      if (previous) previous.next = entry;
    }
    previous = entry;
    return entry;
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
