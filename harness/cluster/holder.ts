import { readFileSync, readlinkSync } from 'node:fs';

/** Where process numbers mean the same: one boot of one Linux machine, and one container on it. */
const processSpace =
  process.platform === 'linux'
    ? `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}/${readlinkSync('/proc/self/ns/pid')}`
    : undefined;

/** What this command writes into a lease. */
export const holder = processSpace === undefined ? '' : `${processSpace} ${process.pid}`;

/** Only a command on the holder's own machine can know. */
export function isKnownDead(other: string): boolean {
  const [space, pid] = other.split(' ');
  if (space !== processSpace) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
