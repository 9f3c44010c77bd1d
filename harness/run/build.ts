import { cp, mkdtemp, rm } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import type { RunRequest } from './request.js';
import { supervise, type RunOutcome } from './supervisor.js';
import type { Surroundings } from './surroundings.js';

export type BuildRequest = Pick<RunRequest, 'topology' | 'host' | 'cluster' | 'origin' | 'outDir' | 'command'> & {
  readonly ttl?: string;
};

/**
 * Builds a cluster and keeps it, under the same watch as a run. It gives nothing when that worked. Otherwise the cluster
 * is removed, and it gives the failed run, whose directory is the only one that this leaves in `outDir`.
 */
export async function buildCluster(
  { ttl, ...request }: BuildRequest,
  surroundings: Surroundings,
): Promise<RunOutcome | undefined> {
  const scratch = await mkdtemp(path.join(os.tmpdir(), 'virtsoak-'));
  try {
    const rest = { outDir: scratch, keep: { when: 'built', ttl }, keepGoing: false, seed: 0, params: {} } as const;
    const outcome = await supervise({ ...request, ...rest }, surroundings);
    if (outcome.kept && outcome.record.phases.every((phase) => phase.outcome === 'passed')) return undefined;
    const dir = path.resolve(request.outDir, outcome.record.id);
    await cp(outcome.dir, dir, { recursive: true });
    return { ...outcome, dir };
  } finally {
    await rm(scratch, { recursive: true });
  }
}
