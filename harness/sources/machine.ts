import type { DiskObservation, GuestObservation } from '../history/observation.js';
import type { Host } from '../host/host.js';
import { HarnessError } from '../support/errors.js';
import { scriptCommand } from '../support/script.js';
import { formatSize, MiB, SECOND } from '../support/units.js';
import { repeat, trackContact, type Source } from './source.js';

type Printed = Omit<GuestObservation, 'at' | 'node'> | Omit<DiskObservation, 'at' | 'node'>;

/** The hardware that a node sees after each boot, and the use of its disks. */
export function nodeMachine(guest: Host, mounts: readonly string[]): Source {
  return (context) => {
    const contacts = {
      guest: trackContact(context, 'guest', guest.name),
      disk: trackContact(context, 'disk', guest.name),
    };
    // Hardware changes only at a boot, so what was seen of it holds while the node is away.
    return repeat(context, contacts.disk, async () => {
      for await (const lines of guest.lines(scriptCommand('harness/sources/shell/machine.sh', mounts), context)) {
        for (const line of lines) {
          const printed = JSON.parse(line) as Printed;
          contacts[printed.kind].made(false);
          context.emit({ ...printed, node: guest.name });
        }
      }
    });
  };
}

/** Guests' disks are sparse files, so a host that runs out of room gives them errors that look like their own. */
const leastRoom = 128 * MiB;

/** The hypervisor's load. It ends the recording if the filesystem of `disksDir` fills up. */
export function hostLoad(host: Host, disksDir: string): Source {
  return async (context) => {
    const contact = trackContact(context, 'load', 'host');
    const full = new AbortController();
    const script = 'nproc --all; df --block-size=1 --output=avail "$1" | tail -n 1; cat /proc/loadavg';
    const read = async (): Promise<void> => {
      const { stdout } = await host.run(['sh', '-c', script, 'sh', disksDir], { signal: context.signal });
      const [cpus = 0, room = Infinity, load = 0] = stdout.split(/\s+/).map(Number);
      contact.made(false);
      context.emit({ kind: 'load', load, cpus });
      if (room < leastRoom)
        full.abort(
          new HarnessError(`${host.name} has only ${formatSize(room)} free for the guests' disks in ${disksDir}`),
        );
    };
    await repeat({ ...context, signal: AbortSignal.any([context.signal, full.signal]) }, contact, read, 10 * SECOND);
    full.signal.throwIfAborted();
  };
}
