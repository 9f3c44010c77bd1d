import { readdirSync, readFileSync } from 'node:fs';
import { KiB } from '../../harness/support/units.js';

export interface Usage {
  readonly cpuMs: number;
  readonly memoryBytes: number;
  readonly descriptors: number;
}

const tickMs = 10;
const pageBytes = 4 * KiB;
const nothing: Usage = { cpuMs: 0, memoryBytes: 0, descriptors: 0 };

/** What a process and its descendants use. The CPU time includes that of those which have ended. */
export function usageOfTree(pid: number | string): Usage {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const own = {
      cpuMs: fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) * tickMs, 0),
      memoryBytes: Number(fields[21]) * pageBytes,
      descriptors: readdirSync(`/proc/${pid}/fd`).length,
    };
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
    return children.map(usageOfTree).reduce(
      (sum, each) => ({
        cpuMs: sum.cpuMs + each.cpuMs,
        memoryBytes: sum.memoryBytes + each.memoryBytes,
        descriptors: sum.descriptors + each.descriptors,
      }),
      own,
    );
  } catch {
    // It ended while it was being read.
    return nothing;
  }
}
