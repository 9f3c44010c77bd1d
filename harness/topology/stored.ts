import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { loadTopology } from './load.js';
import type { LoadedTopology, Overrides } from './types.js';

/** Loads a resolved topology that was stored with a cluster, with the same rules as a file. */
export async function loadStoredTopology(resolvedYaml: string, overrides: Overrides = {}): Promise<LoadedTopology> {
  const dir = await mkdtemp(path.join(os.tmpdir(), 'virtsoak-'));
  try {
    const file = path.join(dir, 'topology.yaml');
    await writeFile(file, resolvedYaml);
    return await loadTopology(file, overrides);
  } finally {
    await rm(dir, { recursive: true });
  }
}
