import type { Host, RunOptions } from '../host/host.js';

export const libvirtUri = 'lxc:///system';

export async function virsh(host: Host, args: readonly string[], options: RunOptions = {}): Promise<string> {
  // States are matched by their English names.
  const argv = ['env', 'LC_ALL=C', 'virsh', '--quiet', '--connect', libvirtUri, ...args];
  return (await host.run(argv, options)).stdout.trim();
}

/** The UUIDs of a host's domains or networks: those that run, or all. */
export async function uuidsOf(host: Host, what: 'list' | 'net-list', which: 'active' | 'all'): Promise<Set<string>> {
  const listing = await virsh(host, [what, '--uuid', ...(which === 'all' ? ['--all'] : [])]);
  return new Set(listing.split(/\s+/).filter(Boolean));
}
