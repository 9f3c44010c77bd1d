import type { Plan } from '../topology/types.js';
import type { Hypervisor } from './hypervisor.js';

export interface Room {
  readonly memoryBytes: number;
  readonly diskBytes: number;
}

/** What a host has free now. */
export async function roomOn({ host, dataDir }: Hypervisor): Promise<Room> {
  const script = 'grep MemAvailable /proc/meminfo && df --block-size=1 --output=avail "$1"';
  const { stdout } = await host.run(['sh', '-c', script, 'sh', dataDir]);
  const [memoryKiB = 0, diskBytes = 0] = (stdout.match(/\d+/g) ?? []).slice(-2).map(Number);
  return { memoryBytes: memoryKiB * 1024, diskBytes };
}

/** What a cluster takes if its guests use all that they are given. */
export function roomFor({ nodes, services }: Plan): Room {
  const guests = services ? [...nodes, services] : nodes;
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  return {
    memoryBytes: sum(guests.map(({ memoryBytes }) => memoryBytes)),
    diskBytes: sum(guests.flatMap(({ disks }) => disks.map(({ sizeBytes }) => sizeBytes))),
  };
}

export function clustersThatFit(free: Room, each: Room): number {
  return Math.floor(Math.min(free.memoryBytes / each.memoryBytes, free.diskBytes / each.diskBytes));
}
