import { openHypervisor, requireHostSpec, type Hypervisor } from '../cluster/hypervisor.js';
import { messageOf } from '../support/errors.js';
import { shellLine } from '../support/text.js';
import { interruptible } from './interrupt.js';
import { createProgress, type Progress } from './progress.js';

/** What a command that works on a hypervisor has around it. */
export interface Surroundings {
  /** Opens it at the first call. */
  readonly hypervisor: () => Promise<Hypervisor>;
  readonly interrupt: AbortSignal;
  readonly progress: Progress;
  /** The clusters that this command would leave behind if it ended now. */
  readonly unfinished: Set<string>;
}

export function clusterCommand(verb: string, cluster: string, host: string, ...rest: string[]): string {
  return shellLine(['virtsoak', verb, cluster, ...rest, ...(host === 'lab' ? [] : ['--host', host])]);
}

/** Runs a command and gives its exit code. However it ends, the hypervisor is closed after it has cleaned up. */
export function withSurroundings(
  host: string,
  command: (surroundings: Surroundings) => Promise<number>,
): Promise<number> {
  requireHostSpec(host);
  const unfinished = new Set<string>();
  const leftBehind = (): string =>
    [...unfinished].map((name) => `  to clean up: ${clusterCommand('down', name, host, '--force')}\n`).join('');
  return interruptible(async (interrupt) => {
    const progress = createProgress();
    let opened: Promise<Hypervisor> | undefined;
    const hypervisor = (): Promise<Hypervisor> =>
      (opened ??= openHypervisor(host, { signal: interrupt, say: progress.say }));
    try {
      return await command({ hypervisor, interrupt, progress, unfinished });
    } finally {
      progress.close();
      // The exit code is the run's, whatever happens after it.
      await (
        await opened?.catch(() => undefined)
      )?.host
        .close()
        .catch((error: unknown) => progress.say(`warning: ${messageOf(error)}`));
    }
  }, leftBehind);
}
