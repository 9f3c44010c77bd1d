import type { Host } from '../host/host.js';
import type { GuestLayout, Layout } from '../libvirt/layout.js';
import type { Plan } from '../topology/types.js';

/** The machines of one cluster, and the ways to them. */
export interface Site {
  readonly host: Host;
  readonly plan: Plan;
  readonly layout: Layout;
  /** On the hypervisor: the cluster's state, its disks, and the image cache. */
  readonly dir: string;
  readonly disksDir: string;
  readonly imagesDir: string;
  guest(name: string): Host;
}

export function guestOf({ layout }: Pick<Site, 'layout'>, name: string): GuestLayout {
  const guest = layout.guests.find((each) => each.name === name);
  if (guest === undefined) throw new Error(`${layout.cluster} has no guest ${name}`);
  return guest;
}

export function addressOf(site: Pick<Site, 'layout'>, name: string): string {
  return guestOf(site, name).address;
}

export function mastersOf({ plan }: Pick<Site, 'plan'>): string[] {
  return plan.nodes.filter((node) => node.role === 'master').map((node) => node.name);
}
