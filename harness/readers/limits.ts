import { formatSize, GiB, MiB } from '../support/units.js';

/** What `analyze` reads at most. Logs are streamed, so their size has no limit of its own. */
export const inputLimits = {
  /** Compression and archives around one file: `a.tar.gz` holding `b.log.gz` has three layers. */
  layers: 6,
  folderDepth: 32,
  files: 200_000,
  /** What the archives and compressed files of one named path may unpack to. */
  unpackedBytes: 64 * GiB,
  /** Real logs shrink to a tenth or a hundredth. */
  ratio: 500,
  /** Below this the ratio is not looked at. */
  ratioFromBytes: 64 * MiB,
  /** Four times what `xz -9` needs to unpack. */
  xzMemoryBytes: 256 * MiB,
  /** A JSON or YAML file is parsed in memory. */
  documentBytes: 128 * MiB,
  documentDepth: 100,
  lineBytes: 4 * MiB,
} as const;

/** Input that is past a limit. */
export class LimitError extends Error {
  override readonly name = 'LimitError';
  constructor(what: string, limit: string | number) {
    super(`${what} (limit ${limit})`);
  }
}

export function requireSize(what: string, bytes: number, limit: number): void {
  if (bytes > limit) throw new LimitError(`${what} is too large`, formatSize(limit));
}
