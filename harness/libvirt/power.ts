import type { Host } from '../host/host.js';
import { MINUTE } from '../support/units.js';
import { waitFor } from '../support/wait.js';
import type { GuestLayout, Layout } from './layout.js';
import { virsh, virshCommand } from './virsh.js';
import { diskFile, disksDirOf } from './xml.js';

/** `running`, `paused` or `shut off`, as a rule. */
export function powerState(host: Host, guest: GuestLayout): Promise<string> {
  return virsh(host, ['domstate', guest.uuid]);
}

/** Has a guest run, whether it is off or paused. */
export async function powerOn(host: Host, guest: GuestLayout): Promise<void> {
  const state = await powerState(host, guest);
  if (state === 'paused') await virsh(host, ['resume', guest.uuid]);
  // Containers that start together can pick the same free loop device, and one then fails. Any login can lock this folder.
  if (state === 'shut off') await host.run(['flock', '/run/libvirt', ...virshCommand(['start', guest.uuid])]);
}

export async function pause(host: Host, guest: GuestLayout): Promise<void> {
  if ((await powerState(host, guest)) === 'running') await virsh(host, ['suspend', guest.uuid]);
}

/** Cuts a guest's power. libvirt asks a running container's processes to end first, but kills a paused one's outright. */
export async function powerOff(host: Host, layout: Layout, guest: GuestLayout): Promise<void> {
  // A guest in the middle of a reboot may not pause, and can still be destroyed.
  await pause(host, guest).catch(() => undefined);
  await virsh(host, ['destroy', guest.uuid]).catch(async (error: unknown) => {
    const state = await powerState(host, guest);
    if (state === 'shut off') return;
    if (state !== 'paused') throw error;
    // libvirt cannot destroy a paused container whose processes have all ended.
    await virsh(host, ['resume', guest.uuid]);
    await virsh(host, ['destroy', guest.uuid]);
  });
  await waitForDisks(host, layout, guest);
}

/**
 * Waits until a container has ended and its disks are unmounted. The kernel goes on writing to them after libvirt calls
 * it shut off, so a copy or a boot before their loop devices go would get a damaged filesystem.
 */
export async function waitForDisks(
  host: Host,
  layout: Layout,
  guest: GuestLayout,
  signal?: AbortSignal,
): Promise<void> {
  const files = guest.disks.map((_, index) => `${disksDirOf('', layout)}/${diskFile(guest, index)}`);
  await waitFor(
    `${guest.name} to go down and let go of its disks`,
    { timeoutMs: 5 * MINUTE, everyMs: 100, signal },
    async () => {
      const { stdout } = await host.run(['sh', '-c', 'cat /sys/block/loop*/loop/backing_file 2>/dev/null; true']);
      const held = files.find((file) => stdout.includes(file));
      if (held !== undefined) throw new Error(`a loop device holds ${held}`);
    },
  );
}
