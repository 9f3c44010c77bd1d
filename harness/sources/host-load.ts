import type { LoadObservation } from '../history/observation.js';
import { ContactError, longestAbsence, type Host } from '../host/host.js';
import { platformOf } from '../libvirt/platforms.js';
import { virshCommand } from '../libvirt/virsh.js';
import { ignore, scopeOf } from '../support/abort.js';
import { HarnessError } from '../support/errors.js';
import { scriptCommand } from '../support/script.js';
import { formatDuration, formatSize, MiB, SECOND } from '../support/units.js';
import { withDeadline } from '../support/wait.js';
import { cpuUseBetween, parseCpuReading, type CpuReading } from './cpu-use.js';
import { defineSource, repeat, trackContact, type Source } from './source.js';

/** Guests' disks are sparse files, so a host that runs out of room gives them errors that look like their own. */
const leastRoom = 128 * MiB;
/** What counts as available includes the code of running programs, so a host stalls and kills before it reaches 0. */
const leastMemory = 256 * MiB;
const lastSampleMs = 15 * SECOND;

/** The run cannot go on, through no fault of the cluster's. */
export class HostUnfitError extends HarnessError {}

/** It is no use waiting for the host any longer. */
export class HostAwayError extends HostUnfitError {}

/** How libvirt is asked what the cluster's guests use. */
export interface Domains {
  readonly virsh: readonly string[];
  readonly uuids: readonly string[];
}

interface Sample {
  readonly stdout: string;
  readonly figures: Omit<LoadObservation, 'at' | 'cpu'>;
  readonly unfit: HostUnfitError | undefined;
}

/** The lowest of a sample's readings. */
function availableMemoryIn(sample: string): number | undefined {
  const readings = [...sample.matchAll(/^MemAvailable: +(\d+)/gm)].map(([, kiB]) => Number(kiB) * 1024);
  return readings.length > 0 ? Math.min(...readings) : undefined;
}

/** What the host has run out of, if anything. */
function shortageIn(room: number, dir: string, freeMemory = Infinity): string | undefined {
  if (room < leastRoom) return `${formatSize(room)} free for the guests' disks in ${dir}`;
  if (freeMemory >= leastMemory) return undefined;
  return `${formatSize(freeMemory)} of memory available, and a run needs ${formatSize(leastMemory)} to spare`;
}

/** The hypervisor's load. It ends the recording if the host stays away, or runs out of memory or of room for the disks. */
export function hostLoad(host: Host, disksDir: () => Promise<string>, { virsh, uuids }: Domains): Source {
  return async (context) => {
    const contact = trackContact(context, 'load', 'host');
    const hopeless = scopeOf(context.signal);
    const askLibvirt = [...virsh, uuids.map((uuid) => `dominfo ${uuid}`).join('; ')];
    let before: CpuReading | undefined;
    let dir: string | undefined;
    let heardAt = context.now();
    const sample = async (ask: readonly string[], signal: AbortSignal): Promise<Sample> => {
      dir ??= await disksDir();
      const { stdout } = await host.run(scriptCommand('harness/sources/shell/host-load.sh', [dir, ...ask]), { signal });
      const [cpus = 0, room = Infinity, load = 0] = stdout.split(/\s+/).map(Number);
      const freeMemory = availableMemoryIn(stdout);
      const left = shortageIn(room, dir, freeMemory);
      return {
        stdout,
        figures: { kind: 'load', load, cpus, freeMemory, ...(left !== undefined && { full: true }) },
        unfit: left === undefined ? undefined : new HostUnfitError(`${host.name} has only ${left}`),
      };
    };
    const read = async (): Promise<void> => {
      const { stdout, figures, unfit } = await sample(askLibvirt, context.signal);
      const reading = parseCpuReading(stdout, uuids.length);
      const cpu = before && cpuUseBetween(before, reading);
      before = reading;
      heardAt = context.now();
      contact.made(false);
      if (unfit) hopeless.abort(unfit);
      context.emit({ ...figures, cpu });
    };
    const readOrGiveUp = (): Promise<void> =>
      read().catch((error: unknown) => {
        if (error instanceof ContactError && context.now() - heardAt > longestAbsence) {
          hopeless.abort(new HostAwayError(`${error.message}; it has been away for ${formatDuration(longestAbsence)}`));
        }
        throw error;
      });
    await repeat({ ...context, signal: hopeless.signal }, contact, readOrGiveUp, 5 * SECOND);
    if (hopeless.signal.reason instanceof HostUnfitError) throw hopeless.signal.reason;
    if (dir === undefined) return;

    // A host that runs out can stop a run before the next sample is due, by the failures that it causes.
    const last = await withDeadline('the last sample', { timeoutMs: lastSampleMs }, (signal) =>
      sample(['true'], signal),
    ).catch(ignore);
    if (!last?.unfit) return;
    context.emit(last.figures);
    throw last.unfit;
  };
}

export const loadSource = defineSource({
  names: ['load'],
  needs: ['hypervisor'],
  open: ({ hypervisor: { host, layout, storageDir } }) => [
    hostLoad(host, storageDir, {
      virsh: virshCommand(platformOf(layout).driver, []),
      uuids: layout.guests.map(({ uuid }) => uuid),
    }),
  ],
});
