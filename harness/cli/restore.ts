import { example, type DefineCommand } from './command.js';
import { onHost } from './hypervisor.js';
import { buildAndPrint, withBuildFlags, type BuildFlags } from './up.js';

export const restore: DefineCommand = (program, exitWith) => {
  withBuildFlags(program.command('restore'))
    .description('bring a cluster back to a checkpoint, in place of the cluster that it was taken from')
    .argument('<checkpoint>', 'as ls names it')
    .addHelpText('after', example('virtsoak restore before-upgrade'))
    .action(async (name: string, flags: BuildFlags) => {
      const { poolOf, readCheckpoint, standsFor } = await import('../cluster/checkpoints.js');
      const { examineFitness, refuseProblems } = await import('../cluster/fitness.js');
      const { withLease } = await import('../cluster/lease.js');
      const { destroy } = await import('../cluster/lifecycle.js');
      const { distroOf } = await import('../distros/catalog.js');
      const { readStates, requireUnclaimed } = await import('../cluster/state.js');
      const { unrecorded } = await import('../run/surroundings.js');
      const { loadStoredTopology } = await import('../topology/stored.js');
      const code = await onHost(flags, `checkpoint ${name}`, async (hypervisor, surroundings) => {
        const saved = await readCheckpoint(hypervisor, name);
        const topology = await loadStoredTopology(saved.cluster.topologyYaml);
        const cluster = saved.cluster.name;
        const present = (await readStates(hypervisor)).find((state) => state.name === cluster);
        if (present && (await standsFor(hypervisor, saved, present))) {
          // Nothing is given up before all that the restore needs is at hand, but for the disk space that this frees.
          const fitness = await examineFitness(
            { ...hypervisor, pool: poolOf(saved.cluster) ?? hypervisor.pool },
            topology.plan,
          );
          refuseProblems(
            hypervisor,
            topology.plan,
            fitness.filter(({ topic }) => topic !== 'disk'),
          );
          await distroOf(topology.plan).prepare(hypervisor, topology.plan, unrecorded(surroundings));
          await withLease(hypervisor, cluster, () => destroy(hypervisor, present));
        }
        await requireUnclaimed(hypervisor, cluster);
        return buildAndPrint(
          { topology, cluster, origin: { kind: 'restore', checkpoint: saved } },
          flags,
          surroundings,
        );
      });
      exitWith(code);
    });
};
