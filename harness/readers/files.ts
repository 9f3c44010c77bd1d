import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import { messageOf } from '../support/errors.js';
import { KiB } from '../support/units.js';
import { inputLimits, LimitError, requireSize } from './limits.js';

type Bytes = AsyncIterable<Buffer>;

/** A plain file, out of whatever held it. It can be read once, until the visitor returns. */
export interface SavedFile {
  /** For people. Nothing is ever opened or written under the name of an archive's entry. */
  readonly name: string;
  /** Its first bytes, which `bytes` gives again. */
  readonly head: Buffer;
  readonly bytes: Bytes;
}

export interface Visitor {
  file(file: SavedFile): Promise<void>;
  passedOver(name: string, reason: string): void;
  /** Gets whatever was thrown while a file was read, by `file` too. The walk goes on unless this throws. */
  broken(name: string, error: unknown): void;
}

export const headBytes = 64 * KiB;
const readBytes = 256 * KiB;

/** Visits every plain file in or below a path, in the order of their names. `-` is standard input. */
export async function walk(root: string, visitor: Visitor, stdin: Bytes = process.stdin): Promise<void> {
  let files = 0;
  let unpacked = 0;

  function countFile(): void {
    files += 1;
    if (files > inputLimits.files) throw new LimitError('there are too many files', inputLimits.files);
  }

  async function* expand(packed: Bytes, decoder: (packed: Readable) => Bytes): Bytes {
    let taken = 0;
    let given = 0;
    async function* counted(): Bytes {
      for await (const chunk of packed) {
        taken += chunk.length;
        yield chunk;
      }
    }
    for await (const chunk of decoder(Readable.from(counted(), { objectMode: false }))) {
      given += chunk.length;
      requireSize('what it unpacks to', (unpacked += chunk.length), inputLimits.unpackedBytes);
      if (given > inputLimits.ratioFromBytes && given > taken * inputLimits.ratio) {
        throw new LimitError('it unpacks to too many times its size', inputLimits.ratio);
      }
      yield chunk;
    }
  }

  async function untar(name: string, bytes: Bytes, layers: number): Promise<void> {
    const archive = extract();
    const source = Readable.from(bytes, { objectMode: false }).on('error', (error) => archive.destroy(error));
    source.pipe(archive);
    try {
      for await (const entry of archive) {
        const { name: inner, type, size = 0 } = entry.header;
        const entryName = `${name}!${inner.replace(/^\.\//, '')}`;
        countFile();
        requireSize(inner, size, inputLimits.unpackedBytes);
        const chunks = inTurn(entry as Bytes);
        // Closing an entry would end the archive, so what a visitor leaves of it is skipped instead.
        const lent = { [Symbol.asyncIterator]: () => ({ next: () => chunks.next() }) };
        if (type === 'file') await open(entryName, lent, layers);
        else if (type !== 'directory') visitor.passedOver(entryName, 'not a plain file');
        while (!(await chunks.next()).done);
      }
    } finally {
      source.destroy();
    }
  }

  async function open(name: string, source: Bytes, layers: number): Promise<void> {
    const chunks = source[Symbol.asyncIterator]();
    try {
      const { head, bytes } = await peek(chunks);
      const decoder = decoders.find(([magic]) => head.toString('hex', 0, 6).startsWith(magic))?.[1];
      const archive = head.toString('latin1', 257, 262) === 'ustar' && head.includes(0);
      if (!decoder && !archive) await visitor.file({ name, head, bytes });
      else if (layers === inputLimits.layers) throw new LimitError('it is packed in too many layers', layers);
      else if (decoder) await open(name, expand(bytes, decoder), layers + 1);
      else await untar(name, bytes, layers + 1);
    } catch (error) {
      visitor.broken(name, error);
    } finally {
      await chunks.return?.();
    }
  }

  async function descend(folder: string, depth: number): Promise<void> {
    if (depth > inputLimits.folderDepth) throw new LimitError('folders are nested too deeply', inputLimits.folderDepth);
    const entries = await readdir(folder, { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const name = path.join(folder, entry.name);
      if (files > inputLimits.files) return;
      try {
        countFile();
        if (entry.isDirectory()) await descend(name, depth + 1);
        else if (entry.isFile()) await open(name, createReadStream(name, { highWaterMark: readBytes }), 0);
        // A link can lead out of the evidence or round in a circle, and a pipe may never end.
        else visitor.passedOver(name, 'not a plain file');
      } catch (error) {
        visitor.broken(name, error);
      }
    }
  }

  if (root === '-') await open('stdin', stdin, 0);
  else if ((await stat(root)).isDirectory()) await descend(root, 1).catch((error) => visitor.broken(root, error));
  else await open(root, createReadStream(root, { highWaterMark: readBytes }), 0);
}

const decoders: readonly (readonly [magic: string, decode: (packed: Readable) => Bytes])[] = [
  // The error that the callback gets also ends the reading of the stream.
  ['1f8b', (packed) => pipeline(packed, createGunzip({ chunkSize: readBytes }), () => undefined)],
  ['fd377a585a00', unxz],
];

/** A decoder that was abandoned may still be asking for a chunk. A generator queues the askers; an entry does not. */
async function* inTurn(bytes: Bytes): AsyncGenerator<Buffer> {
  yield* bytes;
}

async function* unxz(packed: Readable): Bytes {
  const xz = spawn('xz', ['--decompress', '--stdout', `--memlimit=${inputLimits.xzMemoryBytes}`]);
  let complaint = '';
  xz.stderr.on('data', (chunk: Buffer) => (complaint += chunk.toString()));
  const ended = once(xz, 'close').then(
    ([code]) => code === 0,
    (error) => void (complaint = `the xz program is needed to read it: ${messageOf(error)}`),
  );
  // If the input breaks, xz sees it end early and says so.
  pipeline(packed, xz.stdin, () => undefined);
  try {
    yield* xz.stdout;
    if (!(await ended)) throw new Error(complaint.trim().split('\n', 1)[0]);
  } finally {
    xz.kill();
  }
}

/** An error within the head is held back until what came before it has been read. */
async function peek(chunks: AsyncIterator<Buffer>): Promise<{ head: Buffer; bytes: Bytes }> {
  const seen: Buffer[] = [];
  let failure: { error: unknown } | undefined;
  try {
    for (let size = 0; size < headBytes;) {
      const next = await chunks.next();
      if (next.done) break;
      seen.push(next.value);
      size += next.value.length;
    }
  } catch (error) {
    if (seen.length === 0) throw error;
    failure = { error };
  }
  const first = Buffer.concat(seen);
  async function* again(): Bytes {
    yield first;
    if (failure) throw failure.error;
    for (let next = await chunks.next(); !next.done; next = await chunks.next()) yield next.value;
  }
  return { head: first.subarray(0, headBytes), bytes: again() };
}
