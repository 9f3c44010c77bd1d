import { InvalidArgumentError, Option, type Command } from 'commander';
import type { HypervisorOptions } from '../hypervisor/hypervisor.js';
import { largestSeed, type ExternalFlags } from '../run/request.js';
import { messageOf, UsageError } from '../support/errors.js';
import { parseDuration } from '../support/units.js';
import { collect } from './command.js';

export interface HostFlags extends HypervisorOptions {
  readonly json?: boolean;
}

export function withHostFlag(command: Command): Command {
  return command.addOption(
    new Option('--host <host>', 'lab, local or ssh://user@name:port').env('VIRTSOAK_HOST').default('lab'),
  );
}

export function withPoolFlag(command: Command): Command {
  const about = 'the storage pool for virtual machines (default: "default")';
  return withHostFlag(command).addOption(new Option('--pool <pool>', about).env('VIRTSOAK_POOL'));
}

/** For a command that builds a cluster. */
export function withPlaceFlags(command: Command): Command {
  return withPoolFlag(command).option(
    '--wait-for-capacity',
    'queue until the host has the memory, instead of exiting 3',
  );
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It takes a whole number from ${least} to ${most}.`);
  };
}

/** Checks a duration, and keeps it as it was typed. */
export function duration(text: string): string {
  try {
    if (parseDuration(text) > 0) return text;
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
  throw new InvalidArgumentError('It must be longer than zero.');
}

export function pattern(text: string): string {
  try {
    new RegExp(text);
    return text;
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function param(text: string, earlier?: readonly string[]): string[] {
  if (!/^[^=]+=/.test(text)) throw new InvalidArgumentError('It takes key=value.');
  return collect(text, earlier);
}

export function withOutputFlags(command: Command): Command {
  return withPlaceFlags(command)
    .option('--out <dir>', 'the folder for run directories', 'runs')
    .option('--ttl <duration>', 'how long gc spares a cluster that was kept for its failure', duration, '24h')
    .addOption(
      new Option(
        '--junit-dialect <dialect>',
        'the kind of JUnit to write (default: gitlab in GitLab CI, else standard)',
      ).choices(['standard', 'openshift', 'gitlab']),
    )
    .option('--json', 'print the result as JSON');
}

export function withSuiteFlags(command: Command): Command {
  return withOutputFlags(command)
    .option('--seed <number>', 'the seed of all randomness (default: a new one)', wholeNumber(0, largestSeed))
    .option('--duration <duration>', 'how long the suite soaks, such as 12h', duration)
    .option('--param <key=value>', 'a parameter for the suite (repeatable)', param)
    .option('--keep-going', 'go on after a check has failed');
}

/** For a command that can use a cluster that something else built. `instead` are the options that then have no use. */
export function withExternalFlags(command: Command, instead: string[]): Command {
  return command
    .addOption(new Option('--kubeconfig <file>', 'use a cluster that something else built').conflicts(instead))
    .option('--disrupt', 'let the suite drain and reboot the nodes of that cluster')
    .option('--allow-writes', 'probe its API with writes, check that none is lost, and let a soak have a load')
    .option('--node-ssh <user>', "also read its nodes' journals, etcd and disks over SSH, through --host if given")
    .hook('preAction', () => {
      const { kubeconfig, disrupt, allowWrites, nodeSsh } = command.opts<ExternalFlags>();
      const given = { '--disrupt': disrupt, '--allow-writes': allowWrites, '--node-ssh': nodeSsh };
      for (const [flag, value] of Object.entries(given))
        if (value !== undefined && kubeconfig === undefined) throw new UsageError(`${flag} goes with --kubeconfig`);
      if (kubeconfig !== undefined && command.getOptionValueSource('host') === 'default')
        command.setOptionValueWithSource('host', 'local', 'default');
    });
}
