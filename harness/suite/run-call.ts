import path from 'node:path';
import { timeoutScaleOf, type Cluster } from '../cluster/cluster.js';
import type { Monitor } from '../monitor/monitor.js';
import { ignore } from '../support/abort.js';
import { ClusterError, UsageError } from '../support/errors.js';
import { shellLine } from '../support/text.js';
import { HOUR, parseDuration } from '../support/units.js';
import { watchJunit } from './external-junit.js';
import { runProgram } from './program.js';
import type { RunCall } from './protocol.js';
import { printsBareSecrets } from './secrets.js';
import type { Worker } from './suite.js';
import type { ExecResult } from './worker/types.js';

/** Does `cluster.run`: starts the program, keeps its output, and makes its JUnit's cases the run's. */
export async function runCall(
  { argv, cwd, env, input, junit, timeout, mayFail }: RunCall,
  { cluster, monitor, worker }: { cluster: Cluster; monitor: Monitor; worker: Worker },
  signal: AbortSignal,
): Promise<ExecResult> {
  const timeoutMs = timeout === undefined ? HOUR * timeoutScaleOf(cluster) : parseDuration(timeout);
  const clients = (await cluster.workstation?.clientFolders({ ...monitor.context, signal })) ?? [];
  // A program is given the harness's own environment too, and may print that.
  monitor.evidence.redactor.learn(JSON.stringify(process.env));
  const PATH = [env.PATH ?? '', ...clients].join(':');
  const readResults = junit === undefined ? undefined : await watchJunit([junit].flat(), cwd);
  const shown = shellLine(argv);
  const collect = async (): Promise<readonly string[]> => {
    const { files = [], cases = [], doubts = [] } = (await readResults?.()) ?? {};
    worker.addCases(cases);
    for (const file of files)
      await worker.attach({ name: path.basename(file), contentType: 'application/xml', path: file });
    return doubts;
  };

  const print = printsBareSecrets(shown) ? ignore : worker.print;
  worker.print(`$ ${shown}\n`);
  const result = await runProgram({ argv, cwd, env: { ...env, PATH }, input, timeoutMs }, print, signal).catch(
    // One that was ended may have written the cases that it got through.
    (error: Error) => collect().then(() => Promise.reject(error)),
  );
  const doubts = await collect();
  if (result.code !== 0 && !mayFail) {
    const lastLines = (result.stderr.trim() || (print === ignore ? '' : result.stdout.trim())).split('\n').slice(-12);
    // A program that could not be started has shown nothing of the cluster.
    const Kind = result.code === 126 || result.code === 127 ? UsageError : ClusterError;
    throw new Kind([`exit ${result.code}: ${shown}`, ...lastLines].join('\n  ').trimEnd());
  }
  if (doubts.length > 0) throw new UsageError(`the results of ${shown} are not whole: ${doubts.join('; ')}`);
  return result;
}
