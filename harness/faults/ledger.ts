import type { Cluster } from '../cluster/cluster.js';
import { writeText } from '../host/files.js';
import { retryOnDisconnect } from '../host/job.js';
import type { Fault } from './fault.js';

export interface LedgerEntry {
  readonly id: number;
  readonly fault: Fault;
}

/** The active faults of a kept cluster. They are on its hypervisor, for the command that follows a killed run. */
export interface Ledger {
  add(entry: LedgerEntry, signal: AbortSignal): Promise<unknown>;
  remove(id: number, signal: AbortSignal): Promise<unknown>;
  /** Oldest first. */
  read(): Promise<LedgerEntry[]>;
}

export function ledgerOf({ hypervisor }: Cluster): Ledger | undefined {
  if (hypervisor?.faultsDir === undefined) return undefined;
  const { host, faultsDir: dir } = hypervisor;
  return {
    add: (entry, signal) =>
      retryOnDisconnect(signal, () =>
        writeText(host, `${dir}/${entry.id}.json`, `${JSON.stringify(entry)}\n`, { mode: 0o600, signal }),
      ),
    remove: (id, signal) => retryOnDisconnect(signal, () => host.run(['rm', '-f', `${dir}/${id}.json`], { signal })),
    async read() {
      const script = 'for file in "$1"/*.json; do [ ! -e "$file" ] || cat "$file"; done';
      const lines = (await host.run(['sh', '-c', script, 'sh', dir])).stdout.split('\n').filter(Boolean);
      return lines.map((line) => JSON.parse(line) as LedgerEntry).sort((one, other) => one.id - other.id);
    },
  };
}
