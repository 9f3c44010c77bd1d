import type { DiskObservation, GuestObservation } from '../history/observation.js';
import type { Host } from '../host/host.js';
import { scriptCommand } from '../support/script.js';
import { SECOND } from '../support/units.js';
import { repeat, trackContact, type Contact, type Source } from './source.js';

type Printed = Omit<GuestObservation, 'at' | 'node'> | Omit<DiskObservation, 'at' | 'node'>;

/** The hardware that a node sees after each boot, and the use of its disks. */
export function nodeMachine(guest: Host, mounts: readonly string[]): Source {
  return (context) => {
    const contacts = {
      guest: trackContact(context, 'guest', guest.name),
      disk: trackContact(context, 'disk', guest.name),
    };
    // Hardware changes only at a boot, so what was seen of it holds while the node is away.
    const contact: Contact = contacts.disk;
    return repeat(context, contact, async () => {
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

export function hostLoad(host: Host): Source {
  return (context) => {
    const contact = trackContact(context, 'load', 'host');
    const read = async (): Promise<void> => {
      const { stdout } = await host.run(['sh', '-c', 'nproc --all; cat /proc/loadavg'], { signal: context.signal });
      const [cpus = 0, load = 0] = stdout.split(/\s+/).map(Number);
      contact.made(false);
      context.emit({ kind: 'load', load, cpus });
    };
    return repeat(context, contact, read, 10 * SECOND);
  };
}
