import { HarnessError } from '../support/errors.js';
import type { Host } from './host.js';

export interface LockOptions {
  readonly shared?: boolean;
  /** Ends the wait for the lock, and not the holding of it. */
  readonly signal: AbortSignal;
}

/** Locks a file on a host and gives the way to unlock it. The lock also goes if this process or its connection dies. */
export async function holdLock(
  host: Host,
  file: string,
  { shared, signal }: LockOptions,
): Promise<() => Promise<void>> {
  const holder = new AbortController();
  const giveUp = (): void => holder.abort(signal.reason);
  signal.throwIfAborted();
  signal.addEventListener('abort', giveUp);
  // The holder ends at its first write after the reader is gone, even if nobody was left to end it.
  const hold = ['sh', '-c', 'while echo "held by $PPID"; do sleep 1; done'];
  const argv = ['flock', '--verbose', '--close', '--wait', '300', shared ? '--shared' : '--exclusive', file, ...hold];
  const batches = host.lines(argv, { signal: holder.signal })[Symbol.asyncIterator]();
  try {
    for (let batch = await batches.next(); !batch.done; batch = await batches.next()) {
      const pid = /^held by (\d+)$/m.exec(batch.value.join('\n'))?.[1];
      if (pid === undefined) continue;
      const drained = (async () => {
        while (!(await batches.next()).done);
      })().catch(() => undefined);
      return async () => {
        holder.abort();
        await drained;
        // An abort does not wait for the process, and the lock is held until that has ended.
        // A host that cannot be asked has lost the connection, and the lock with it.
        await host
          .run(['sh', '-c', 'while [ -e "/proc/$1/exe" ]; do sleep 0.01; done', 'sh', pid])
          .catch(() => undefined);
      };
    }
    throw new HarnessError(`could not lock ${file} on ${host.name}`);
  } finally {
    signal.removeEventListener('abort', giveUp);
  }
}
