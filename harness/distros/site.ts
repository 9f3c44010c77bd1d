import type { Host } from '../host/host.js';
import type { Layout } from '../libvirt/layout.js';
import type { Plan } from '../topology/types.js';

/** The machines of one cluster, and the ways to them. */
export interface Site {
  readonly host: Host;
  readonly plan: Plan;
  readonly layout: Layout;
  /** The cluster's folder on the hypervisor, and the hypervisor's image cache. */
  readonly dir: string;
  readonly imagesDir: string;
  guest(name: string): Host;
}

export function addressOf({ layout }: Pick<Site, 'layout'>, name: string): string {
  const guest = layout.guests.find((each) => each.name === name);
  if (guest === undefined) throw new Error(`${layout.cluster} has no guest ${name}`);
  return guest.address;
}

export function mastersOf({ plan }: Pick<Site, 'plan'>): string[] {
  return plan.nodes.filter((node) => node.role === 'master').map((node) => node.name);
}
