import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { KiB } from '../../harness/support/units.js';

export interface Cost {
  readonly wall: number;
  readonly cpu: number;
  readonly peakBytes: number;
}

/** Runs a command under GNU time, which writes to the file `report`. */
export function measure(argv: readonly string[], expectedStatus: number, report: string): Cost {
  // grep stops at the first match when its output goes nowhere, so the output goes to a pipe.
  const { status, error, stderr } = spawnSync('/usr/bin/time', ['-q', '-o', report, '-f', '%e %U %S %M', ...argv], {
    env: { ...process.env, LC_ALL: 'C' },
    encoding: 'utf8',
  });
  if (status !== expectedStatus) throw new Error(`${argv[0]} ended with ${status}: ${error?.message ?? stderr}`);
  const [wall = 0, user = 0, system = 0, peak = 0] = readFileSync(report, 'utf8').split(' ').map(Number);
  return { wall, cpu: user + system, peakBytes: peak * KiB };
}
