import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Observation } from '../history/observation.js';

/** Puts any number of observations in time order. Those of one time keep their order. */
export interface Sorter {
  add(observation: Observation): void;
  /** Can be read once. */
  sorted(): Iterable<Observation>;
}

const pageLength = 50;

/** What does not fit in `capacity` goes, in sorted runs, to a temporary file that has no name to leave behind. */
export function createSorter(capacity = 10_000): Sorter {
  const runs: { position: number; length: number }[][] = [];
  let held: Observation[] = [];
  let file: number | undefined;
  let written = 0;

  function spill(): void {
    if (file === undefined) {
      const name = path.join(tmpdir(), `virtsoak-${randomUUID()}`);
      file = openSync(name, 'wx+', 0o600);
      unlinkSync(name);
    }
    const pages = [];
    held.sort(byTime);
    for (let start = 0; start < held.length; start += pageLength) {
      const page = Buffer.from(JSON.stringify(held.slice(start, start + pageLength)));
      writeFileSync(file, page);
      pages.push({ position: written, length: page.length });
      written += page.length;
    }
    runs.push(pages);
    held = [];
  }

  function* readRun(pages: (typeof runs)[number]): Generator<Observation> {
    for (const { position, length } of pages) {
      const page = Buffer.allocUnsafe(length);
      readSync(file ?? -1, page, 0, length, position);
      yield* JSON.parse(page.toString()) as Observation[];
    }
  }

  return {
    add(observation) {
      if (held.push(observation) >= capacity) spill();
    },
    *sorted() {
      try {
        yield* merge([...runs.map(readRun), held.sort(byTime)]);
      } finally {
        if (file !== undefined) closeSync(file);
      }
    },
  };
}

function byTime(a: Observation, b: Observation): number {
  return a.at - b.at;
}

/** Sorted sequences as one. At equal times the earlier sequence goes first. */
export function* merge(sequences: readonly Iterable<Observation>[]): Generator<Observation> {
  if (sequences.length <= 1) {
    yield* sequences[0] ?? [];
    return;
  }
  const half = sequences.length >> 1;
  const later = merge(sequences.slice(half));
  let next = later.next();
  for (const observation of merge(sequences.slice(0, half))) {
    for (; !next.done && next.value.at < observation.at; next = later.next()) yield next.value;
    yield observation;
  }
  for (; !next.done; next = later.next()) yield next.value;
}
