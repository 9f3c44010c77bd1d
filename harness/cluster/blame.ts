import { CommandError, ContactError, UnreachableError, type Host } from '../host/host.js';
import { SECOND } from '../support/units.js';
import { TimeoutError } from '../support/wait.js';

/**
 * Whether an error is the cluster's doing: something in a guest failed or took too long, while the hypervisor is in
 * good order. Anything else gives no verdict, and must not count in a failure rate.
 */
export async function isClusterFault(hypervisor: Host, error: unknown): Promise<boolean> {
  const inGuest = (error instanceof CommandError || error instanceof ContactError) && error.host !== hypervisor.name;
  if (!(inGuest || error instanceof TimeoutError || error instanceof UnreachableError)) return false;
  return hypervisor.run(['true'], { timeoutMs: 10 * SECOND }).then(
    () => true,
    () => false,
  );
}
