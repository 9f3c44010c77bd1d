import type { Host, RunOptions } from '../host/host.js';

export const libvirtUri = 'lxc:///system';

export function virshCommand(args: readonly string[]): string[] {
  // States are matched by their English names.
  return ['env', 'LC_ALL=C', 'virsh', '--quiet', '--connect', libvirtUri, ...args];
}

export async function virsh(host: Host, args: readonly string[], options: RunOptions = {}): Promise<string> {
  return (await host.run(virshCommand(args), options)).stdout.trim();
}

/** The UUIDs of a host's domains or networks: those that run, or all. */
export async function uuidsOf(host: Host, what: 'list' | 'net-list', which: 'active' | 'all'): Promise<Set<string>> {
  const listing = await virsh(host, [what, '--uuid', ...(which === 'all' ? ['--all'] : [])]);
  return new Set(listing.split(/\s+/).filter(Boolean));
}
