import { realpathSync, statSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import type { Unreadable } from '../../reports/flakes/results.js';
import { byName } from '../../reports/text.js';
import { runFiles, type RunRecord } from '../history/run-record.js';
import { messageOf, UsageError } from '../support/errors.js';

export type Found =
  | { readonly kind: 'record'; readonly path: string; readonly record: RunRecord; readonly files: readonly string[] }
  | { readonly kind: 'junit'; readonly path: string; readonly files: readonly string[] }
  | ({ readonly kind: 'unreadable' } & Unreadable);

interface Walk {
  /** Real paths, so that a `latest` link or a path named twice does not vote twice. */
  readonly seen: Set<string>;
  readonly followLinks: boolean;
}

/**
 * The runs at the paths, in the order of their names. Each run directory at any depth is one. Otherwise a named file
 * is one, and so is each entry of a named folder, with all the XML below it.
 */
export async function* findRuns(paths: readonly string[], { followLinks = true } = {}): AsyncGenerator<Found> {
  const walk: Walk = { seen: new Set(), followLinks };
  for (const named of paths) {
    await stat(named).catch((error: NodeJS.ErrnoException) => {
      throw new UsageError(`${named}: ${error.code === 'ENOENT' ? 'no such file or folder' : error.message}`);
    });
  }
  for (const named of paths)
    yield* visit(path.basename(named) === runFiles.record ? path.dirname(named) : named, 0, walk);
}

async function* visit(entry: string, depth: number, walk: Walk): AsyncGenerator<Found> {
  try {
    const stats = statSync(entry);
    const isFolder = stats.isDirectory();
    if (!isFolder && depth > 0 && !isXml(entry)) return;
    // A pipe, such as /dev/stdin, has no real path.
    const real = isFolder || stats.isFile() ? realpathSync.native(entry) : entry;
    if (walk.seen.has(real)) return;
    walk.seen.add(real);
    if (isFolder) yield* visitFolder(entry, depth, walk);
    else yield { kind: 'junit', path: entry, files: [entry] };
  } catch (error) {
    yield { kind: 'unreadable', path: entry, reason: messageOf(error) };
  }
}

async function* visitFolder(folder: string, depth: number, walk: Walk): AsyncGenerator<Found> {
  const entries = (await readdir(folder, { withFileTypes: true })).filter(({ name }) => !name.startsWith('.'));
  const names = entries.map(({ name }) => name);
  const own = names.includes(runFiles.record) ? await ownRun(folder, names) : undefined;
  if (own) {
    yield own;
    return;
  }
  const worthVisiting = entries
    .filter((entry) =>
      entry.isSymbolicLink() ? walk.followLinks : entry.isDirectory() || (entry.isFile() && isXml(entry.name)),
    )
    .sort((a, b) => byName(a.name, b.name));
  const files: string[] = [];
  for (const { name } of worthVisiting) {
    for await (const found of visit(path.join(folder, name), depth + 1, walk)) {
      if (found.kind !== 'junit' || depth === 0) yield found;
      else for (const file of found.files) files.push(file);
    }
  }
  if (files.length > 0) yield { kind: 'junit', path: folder, files };
}

async function ownRun(folder: string, files: readonly string[]): Promise<Found | undefined> {
  const file = path.join(folder, runFiles.record);
  // Its schema is slow to load, and other tools' results never need it.
  const { readRecord } = await import('./record-reader.js');
  try {
    const record = await readRecord(file);
    return record && { kind: 'record', path: folder, record, files };
  } catch (error) {
    // Its junit.xml is no substitute: there, a run with no verdict would read as a failure.
    return { kind: 'unreadable', path: file, reason: messageOf(error) };
  }
}

function isXml(name: string): boolean {
  return /\.xml$/i.test(name);
}
