import type { Site } from '../distros/site.js';
import { CommandError, ContactError, UnreachableError } from '../host/host.js';
import { virsh } from '../libvirt/virsh.js';
import { SECOND } from '../support/units.js';
import { TimeoutError } from '../support/wait.js';

/**
 * Whether an error is the cluster's doing: something in a guest failed or took too long, while the hypervisor and its
 * libvirt are in good order. Anything else gives no verdict, and must not count in a failure rate.
 */
export async function isClusterFault(
  { host, layout }: Pick<Site, 'host' | 'layout'>,
  error: unknown,
): Promise<boolean> {
  const named = error instanceof CommandError || error instanceof ContactError;
  const inGuest = named && layout.guests.some(({ name }) => name === error.host);
  if (!(inGuest || error instanceof TimeoutError || error instanceof UnreachableError)) return false;
  return virsh(host, ['version'], { timeoutMs: 30 * SECOND }).then(
    () => true,
    () => false,
  );
}
