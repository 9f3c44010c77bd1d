import { closeSync, createReadStream, openSync, writeFileSync } from 'node:fs';
import { HarnessError, messageOf, UsageError } from '../support/errors.js';
import { withImpliedOrigin, withoutImpliedOrigin } from './implied-origin.js';
import type { Observation } from './observation.js';

const header = { format: 'virtsoak-history', version: 1 } as const;

export interface HistoryWriter {
  append(observation: Observation): void;
  close(): void;
}

/** Each observation reaches the kernel before `append` returns, so a killed run loses at most one torn line. */
export function createHistory(file: string): HistoryWriter {
  let failure: HarnessError | undefined;
  const attempt = <Result>(work: () => Result): Result => {
    // A write that fails can tear its line, and a torn line must stay the last, even if the disk has room again.
    if (failure) throw failure;
    try {
      return work();
    } catch (error) {
      throw (failure = new HarnessError(`cannot write ${file}: ${messageOf(error)}`));
    }
  };
  const descriptor = attempt(() => openSync(file, 'wx'));
  const append = (value: object): void => attempt(() => writeFileSync(descriptor, `${JSON.stringify(value)}\n`));
  append(header);
  return { append: (observation) => append(withoutImpliedOrigin(observation)), close: () => closeSync(descriptor) };
}

/** Streams a history. A torn last line is dropped; a broken line before it is an error. */
export async function readHistory(file: string, observe: (observation: Observation) => void): Promise<void> {
  let number = 0;
  let broken: number | undefined;
  let begun = false;
  const take = (line: string): void => {
    number += 1;
    const text = line.trim();
    if (text === '') return;
    if (broken !== undefined) throw new UsageError(`${file}:${broken}: not a line of a virtsoak history`);
    const value = parseObject(text);
    if (value === undefined) broken = number;
    else if (begun) observe(withImpliedOrigin(value as Observation));
    else requireHeader(file, value);
    begun = true;
  };
  // A promise for each line, as readline makes, would add a fifth to the time that a long soak takes to judge.
  let unfinished = '';
  for await (const chunk of createReadStream(file, 'utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    lines.forEach(take);
  }
  take(unfinished);
}

function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

function requireHeader(file: string, first: { format?: unknown; version?: unknown }): void {
  if (first.format !== header.format) throw new UsageError(`${file}: not a virtsoak history`);
  if (first.version !== header.version) {
    throw new UsageError(`${file}: history format ${String(first.version)} needs a newer virtsoak`);
  }
}
