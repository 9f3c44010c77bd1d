import { newClusterName, readState } from '../cluster/state.js';
import { loadTopology } from '../topology/load.js';
import type { Overrides } from '../topology/types.js';
import { topologyForKept } from './kept-topology.js';
import type { RunRequest } from './request.js';
import { supervise } from './supervisor.js';
import { withSurroundings } from './surroundings.js';

interface Choice extends Overrides {
  readonly topology?: string;
  readonly cluster?: string;
  readonly json?: boolean;
}

/** One run, on a new cluster or a kept one. Prints its result and gives the exit code. */
export function runAndPrint(
  request: Omit<RunRequest, 'topology' | 'cluster' | 'origin'>,
  choice: Choice,
): Promise<number> {
  return withSurroundings(request.host, async (surroundings) => {
    const { cluster } = choice;
    const topology = await (cluster === undefined
      ? loadTopology(choice.topology ?? '', choice)
      : topologyForKept(await readState(await surroundings.hypervisor(), cluster), choice));
    const origin = { kind: cluster === undefined ? 'install' : 'attach' } as const;
    const outcome = await supervise(
      { ...request, topology, origin, cluster: cluster ?? newClusterName(topology.plan) },
      surroundings,
    );
    const { appendJobSummary, describeRun, exitCodeOf } = await import('./summary.js');
    const { record, dir, kept } = outcome;
    surroundings.progress.close();
    process.stdout.write(`${choice.json ? JSON.stringify({ ...record, dir, kept }, null, 2) : describeRun(outcome)}\n`);
    await appendJobSummary(outcome);
    return exitCodeOf(record.verdict);
  });
}
