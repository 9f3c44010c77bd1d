import { randomBytes } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { runJunit, type JunitDialect } from '../../reports/junit.js';
import type { Timeline } from '../../reports/timeline/fold.js';
import { reportPage } from '../../reports/timeline/page.js';
import { runFiles, type RunRecord } from '../history/run-record.js';
import { runVerdict } from '../history/run-verdict.js';
import { messageOf, UsageError } from '../support/errors.js';

/** Sorts by time, and differs between runs that start together. */
export function newId(): string {
  return `${new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, '')
    .replace('T', '-')}-${randomBytes(2).toString('hex')}`;
}

export function createRunDirectory(outDir: string, topologyYaml: string): string {
  const dir = path.resolve(outDir, newId());
  try {
    mkdirSync(dir, { recursive: true });
    writeFileSync(path.join(dir, runFiles.topology), topologyYaml);
  } catch (error) {
    throw new UsageError(`cannot write to ${outDir}: ${messageOf(error)}`);
  }
  return dir;
}

export function replaceFile(file: string, text: string): void {
  writeFileSync(`${file}.partial`, text);
  renameSync(`${file}.partial`, file);
}

/**
 * Writes a run's results, each file whole or not at all. A report that cannot be written does not keep the others from
 * it: it becomes an error of the run in those that follow, and in the record that is returned.
 */
export function writeResults(
  dir: string,
  facts: Omit<RunRecord, 'verdict'>,
  timeline: Timeline | undefined,
  dialect?: JunitDialect,
): RunRecord {
  let record: RunRecord = { ...facts, verdict: runVerdict(facts) };
  const write = (name: string, text: () => string): void => {
    try {
      replaceFile(path.join(dir, name), text());
    } catch (error) {
      const failed = { ...record, errors: [...record.errors, `could not write ${name}: ${messageOf(error)}`] };
      record = { ...failed, verdict: runVerdict(failed) };
    }
  };
  if (timeline)
    write(runFiles.report, () =>
      reportPage({ judgement: record, timeline, title: `${record.suite} on ${record.topology}`, run: record }),
    );
  write(runFiles.junit, () => runJunit(record, { dialect }));
  write(runFiles.record, () => `${JSON.stringify(record, null, 2)}\n`);
  return record;
}
