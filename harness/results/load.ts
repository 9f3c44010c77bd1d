import { statSync } from 'node:fs';
import path from 'node:path';
import { attemptsOf, detailsOf } from '../../reports/flakes/own-runs.js';
import { outcomeOf, type Results, type RunResult, type Unreadable } from '../../reports/flakes/results.js';
import type { Verdict } from '../history/judgement.js';
import { runFiles } from '../history/run-record.js';
import { messageOf, UsageError } from '../support/errors.js';
import { createBallotBox, type BallotBox } from './ballot-box.js';
import { findRuns, type Found } from './find.js';
import { readJunit } from './junit-reader.js';

type Reading = Omit<RunResult, 'ballots' | 'verdict'> & { readonly verdictOf: (ballots: Uint32Array) => Verdict };

/** Reads every run at the paths. What cannot be read is listed, and the rest still counts. */
export async function loadResults(paths: readonly string[]): Promise<Results> {
  const box = createBallotBox();
  const unreadable: Unreadable[] = [];
  const ranked: { rank: number; run: RunResult }[] = [];
  let rank = 0;
  for await (const found of findRuns(paths)) {
    if (found.kind === 'unreadable') {
      unreadable.push({ path: found.path, reason: found.reason });
      continue;
    }
    const reading = found.kind === 'record' ? readOwnRun(found, box) : readOtherRun(found, box, unreadable);
    if (!reading) continue;
    const { verdictOf, ...facts } = reading;
    // Copying a folder scrambles its files' times, so a run with no timestamp stays behind the one named before it.
    if (facts.dated) rank = facts.at;
    ranked.push({ rank, run: box.close(rank, (ballots) => ({ ...facts, ballots, verdict: verdictOf(ballots) })) });
  }
  if (ranked.length + unreadable.length === 0) {
    throw new UsageError(`no run directory or JUnit XML file in ${paths.join(', ')}`);
  }
  return { tests: box.tests(), runs: ranked.sort((a, b) => a.rank - b.rank).map(({ run }) => run), unreadable };
}

function readOwnRun({ path: folder, record, files }: Extract<Found, { kind: 'record' }>, box: BallotBox): Reading {
  attemptsOf(record).forEach(box.offer);
  box.accept();
  return {
    path: folder,
    link: path.join(folder, files.includes(runFiles.report) ? runFiles.report : runFiles.record),
    at: Date.parse(record.startedAt),
    dated: true,
    details: detailsOf(record),
    verdictOf: () => record.verdict,
  };
}

function readOtherRun(
  found: Extract<Found, { kind: 'junit' }>,
  box: BallotBox,
  unreadable: Unreadable[],
): Reading | undefined {
  let [startedAt, writtenAt, read] = [Infinity, 0, 0];
  for (const file of found.files) {
    try {
      writtenAt = Math.max(writtenAt, statSync(file).mtimeMs);
      startedAt = Math.min(startedAt, readJunit(file, box.offer) ?? Infinity);
      box.accept();
      read += 1;
    } catch (error) {
      box.discard();
      unreadable.push({ path: file, reason: messageOf(error) });
    }
  }
  if (read === 0) return undefined;
  const dated = startedAt < Infinity;
  return {
    path: found.path,
    link: (found.files.length === 1 && found.files[0]) || found.path,
    at: dated ? startedAt : writtenAt,
    dated,
    verdictOf(ballots) {
      if (ballots.some((cast) => outcomeOf(cast) === 'failed')) return 'fail';
      return read === found.files.length && ballots.some((cast) => outcomeOf(cast) !== 'skipped') ? 'pass' : 'unknown';
    },
  };
}
