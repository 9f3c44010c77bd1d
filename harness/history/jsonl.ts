import { closeSync, createReadStream, openSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { UsageError } from '../support/errors.js';
import type { Observation } from './observation.js';

const header = { format: 'virtsoak-history', version: 1 } as const;

export interface HistoryWriter {
  append(observation: Observation): void;
  close(): void;
}

/** Each observation reaches the kernel before `append` returns, so a killed run loses at most one torn line. */
export function createHistory(file: string): HistoryWriter {
  const descriptor = openSync(file, 'wx');
  const append = (value: object): void => writeFileSync(descriptor, `${JSON.stringify(value)}\n`);
  append(header);
  return { append, close: () => closeSync(descriptor) };
}

/** Streams a history. A torn last line is dropped; a broken line before it is an error. */
export async function* readHistory(file: string): AsyncGenerator<Observation> {
  const input = createReadStream(file);
  let number = 0;
  let broken: number | undefined;
  let begun = false;
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      number += 1;
      const text = line.trim();
      if (text === '') continue;
      if (broken !== undefined) throw new UsageError(`${file}:${broken}: not a line of a virtsoak history`);
      const value = parseObject(text);
      if (value === undefined) broken = number;
      else if (begun) yield value as Observation;
      else requireHeader(file, value);
      begun = true;
    }
  } finally {
    input.destroy();
  }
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
