import type { RunFlags } from '../run/single.js';
import { example, withTopologyFlags, type DefineCommand } from './command.js';
import { pattern, withExternalFlags, withSuiteFlags } from './flags.js';

export const run: DefineCommand = (program, exitWith) => {
  const command = withSuiteFlags(withTopologyFlags(program.command('run'), { required: false }))
    .description('build a cluster, run a suite on it, judge it, report and tear down')
    .argument('<suite>', 'smoke, upgrade, soak, chaos, exec, console, bugs/NAME, or the path of your own')
    .option('--cluster <name>', 'use a cluster that `up` kept, and leave it there');
  withExternalFlags(command, ['cluster'])
    .option('--grep <pattern>', 'run only the tests whose names match this regular expression', pattern)
    .option('--keep-on-failure', 'leave the cluster there if the run fails')
    .addHelpText(
      'after',
      example('virtsoak run upgrade -t lab-ha', 'virtsoak run soak -t okd-compact --host ssh://hv1 --duration 12h'),
    )
    .action(async (suite: string, flags: RunFlags) => {
      const { runOnce } = await import('../run/single.js');
      exitWith(await runOnce(suite, flags));
    });
};
