import { type DefineCommand, example, print, printJson, type TopologyFlags, withTopologyFlags } from './command.js';

export const plan: DefineCommand = (program) => {
  withTopologyFlags(program.command('plan'))
    .description('validate a topology and show what would be built; needs no host')
    .option('--json', 'print the plan as JSON')
    .addHelpText('after', example('virtsoak plan -t lab-ha --set nodes.master.memory=4GiB'))
    .action(async (flags: TopologyFlags & { readonly json?: boolean }) => {
      const { loadTopology } = await import('../topology/load.js');
      const { describePlan } = await import('../topology/describe.js');
      const loaded = await loadTopology(flags.topology, flags);
      if (flags.json) printJson({ version: 1, ...loaded.plan });
      else print(describePlan(loaded.plan));
    });
};
