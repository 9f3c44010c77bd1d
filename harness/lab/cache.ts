import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';

/** What a long piece of work needs: a way to be stopped, and a way to say what it is doing. */
export interface Work {
  readonly signal: AbortSignal;
  readonly say: (text: string) => void;
}

export function cacheDir(): string {
  const { VIRTSOAK_CACHE, XDG_CACHE_HOME } = process.env;
  return path.resolve(VIRTSOAK_CACHE || path.join(XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'virtsoak'));
}

export function imagesDir(): string {
  return path.join(cacheDir(), 'images');
}

export function shortHash(inputs: unknown): string {
  return createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 12);
}

/** The folder that `build` fills from these inputs. It is built at most once, and appears whole or not at all. */
export async function cached(name: string, inputs: unknown, build: (dir: string) => Promise<void>): Promise<string> {
  const finished = path.join(imagesDir(), `${name}-${shortHash(inputs)}`);
  if (existsSync(finished)) return finished;
  await mkdir(imagesDir(), { recursive: true });
  const partial = await mkdtemp(path.join(imagesDir(), '.partial-'));
  try {
    await chmod(partial, 0o755);
    await build(partial);
    // Another command may have built the same thing meanwhile.
    await rename(partial, finished).catch((error: unknown) => {
      if (!existsSync(finished)) throw error;
    });
    return finished;
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
}
