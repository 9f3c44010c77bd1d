import type { Host } from '../host/host.js';
import { MINUTE } from '../support/units.js';
import { waitFor } from '../support/wait.js';
import type { GuestLayout, Layout } from './layout.js';
import { driverOf, sharedLock, virsh, virshCommand } from './virsh.js';
import { diskFile, disksDirOf } from './xml.js';

const tell = (host: Host, layout: Layout, guest: GuestLayout, command: string): Promise<string> =>
  virsh(host, driverOf(layout), [command, guest.uuid]);

/** Has a guest run, whether it is off or paused. */
export async function powerOn(host: Host, layout: Layout, guest: GuestLayout): Promise<void> {
  const state = await tell(host, layout, guest, 'domstate');
  if (state === 'paused') await tell(host, layout, guest, 'resume');
  if (state !== 'shut off') return;
  // Containers that start together can pick the same free loop device, and one then fails.
  const inTurn = layout.machines ? [] : ['flock', sharedLock];
  await host.run([...inTurn, ...virshCommand(driverOf(layout), ['start', guest.uuid])]);
}

export async function pause(host: Host, layout: Layout, guest: GuestLayout): Promise<void> {
  if ((await tell(host, layout, guest, 'domstate')) === 'running') await tell(host, layout, guest, 'suspend');
}

/** Cuts a guest's power. libvirt asks a running container's processes to end first, but kills a paused one's outright. */
export async function powerOff(host: Host, layout: Layout, guest: GuestLayout): Promise<void> {
  // A guest in the middle of a reboot may not pause, and can still be destroyed.
  await pause(host, layout, guest).catch(() => undefined);
  await tell(host, layout, guest, 'destroy').catch(async (error: unknown) => {
    const state = await tell(host, layout, guest, 'domstate');
    if (state === 'shut off') return;
    if (state !== 'paused') throw error;
    // libvirt cannot destroy a paused container whose processes have all ended.
    await tell(host, layout, guest, 'resume');
    await tell(host, layout, guest, 'destroy');
  });
  await waitUntilOff(host, layout, guest);
}

/**
 * Waits until a guest has ended and let go of its disks. The kernel goes on writing to a container's after libvirt calls
 * it shut off, so a copy or a boot before their loop devices go would get a damaged filesystem.
 */
export async function waitUntilOff(
  host: Host,
  layout: Layout,
  guest: GuestLayout,
  signal?: AbortSignal,
): Promise<void> {
  const files = guest.disks.map((_, index) => `${disksDirOf('', layout)}/${diskFile(guest, index)}`);
  const patience = layout.machines ? { timeoutMs: 10 * MINUTE } : { timeoutMs: 5 * MINUTE, everyMs: 100 };
  await waitFor(`${guest.name} to go down and let go of its disks`, { ...patience, signal }, async () => {
    if (layout.machines) {
      const state = await tell(host, layout, guest, 'domstate');
      if (state !== 'shut off') throw new Error(`it is ${state}`);
    } else {
      const { stdout } = await host.run(['sh', '-c', 'cat /sys/block/loop*/loop/backing_file 2>/dev/null; true']);
      const held = files.find((file) => stdout.includes(file));
      if (held !== undefined) throw new Error(`a loop device holds ${held}`);
    }
  });
}
