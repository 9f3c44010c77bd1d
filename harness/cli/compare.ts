import { parseRate } from '../results/selection.js';
import { exitCodes, UsageError } from '../support/errors.js';
import { example, print, printJson, type DefineCommand } from './command.js';

interface Flags {
  readonly match?: string;
  readonly difference: number;
  readonly failOnRegression?: boolean;
  readonly json?: boolean;
}

export const compare: DefineCommand = (program, exitWith) => {
  program
    .command('compare')
    .description('say whether two batches of runs fail at different rates')
    .argument('<a>', 'the batch before, read as flakes reads a path')
    .argument('<b>', 'the batch after')
    .option('--match <text>', 'compare only tests whose name holds this text')
    .option('--difference <rate>', 'the smallest difference in failure rate that matters', parseRate, 0.1)
    .option('--fail-on-regression', 'exit 1 if B is worse')
    .option('--json', 'print one JSON document')
    .addHelpText('after', example('virtsoak compare runs/before runs/after --match drain-stuck'))
    .action(async (a: string, b: string, flags: Flags) => {
      if (flags.difference === 0) throw new UsageError('--difference must be above 0%');
      const { loadResults } = await import('../results/load.js');
      const { compareBatches } = await import('../../reports/flakes/compare.js');
      const { comparisonText, conclude } = await import('../../reports/flakes/compare-text.js');
      const comparison = compareBatches(await loadResults([a]), await loadResults([b]), flags);
      if (flags.json) printJson({ ...comparison, summary: conclude(comparison).join('\n') });
      else print(comparisonText(comparison, { a, b }));
      if (!flags.failOnRegression) return;
      const compared = [comparison.wholeRuns ?? [], comparison.tests].flat();
      if (compared.length === 0) exitWith(exitCodes.noVerdict);
      else if (compared.some(({ conclusion }) => conclusion === 'worse')) exitWith(exitCodes.failed);
    });
};
