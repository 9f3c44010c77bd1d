import { formatDuration, MINUTE, SECOND } from '../support/units.js';
import type { CpuUse, LoadObservation, Millis } from './observation.js';

/** Whether work that is not the cluster's kept the cluster from the CPUs. */
export function isStarved({ cpus, cpu }: LoadObservation): boolean {
  if (cpu === undefined || cpu.cluster >= 0.9 * cpu.vcpus) return false;
  const { cluster, others, niced, stolen, idle, runnable } = cpu;
  // The hypervisor is itself a virtual machine, and got at most half of what it asked for.
  if (stolen >= cluster + others && stolen >= 0.2 * cpus) return true;
  // A task that was given a low priority stands about a tenth as much in the way.
  const queue = runnable * (1 - (0.9 * niced) / (cluster + others));
  return idle <= 0.1 * cpus && others + stolen >= 0.6 * cpus && queue > 2 * cpus;
}

/**
 * Whether other work took a good part of CPUs that the cluster was waiting for. That is too little to excuse a failure.
 * `nice` makes no difference, since it only ranks the tasks of one cgroup or session.
 */
function isContended({ cpus, cpu }: LoadObservation): boolean {
  if (cpu === undefined || cpu.cluster >= 0.9 * cpu.vcpus) return false;
  return cpu.idle <= 0.1 * cpus && cpu.others + cpu.stolen >= 0.3 * cpus && cpu.runnable > 2 * cpus;
}

/** When the hypervisor was starved in a run. */
export interface Starvation {
  /** Says whether this sample was starved. */
  observe(load: LoadObservation): boolean;
  /** When the latest sample was taken. */
  sampledAt(): Millis;
  /** The figures, if it was starved for at least half of this time. */
  during(from: Millis, to: Millis): string | undefined;
  /** The same for a wait that ran out, which is also explained by a control plane that had yet to recover. */
  explains(from: Millis, to: Millis): string | undefined;
}

const starvedLead = 'other work starved the hypervisor';

/** Whether the reason that something has no verdict is one that `during` gave. */
export const blamesStarvation = (reason = ''): boolean => reason.includes(starvedLead);

const figures = ['cluster', 'others', 'stolen', 'runnable'] as const satisfies (keyof CpuUse)[];

interface Spell extends Record<(typeof figures)[number], number> {
  readonly from: Millis;
  to: Millis;
}

/** A starved host is slow to give its next sample, so the latest one holds for this long. */
const holdsMs = MINUTE;

/**
 * A leader that cannot renew its lease for 10 s exits, and nothing is scheduled until it has been restarted and elected
 * again. A cluster is given as long to recover as it was starved, within these bounds.
 */
const recovery = { leastMs: 10 * SECOND, mostMs: 2 * MINUTE };

export const createStarvation = (): Starvation => spellsOf(isStarved, starvedLead);

export const createContention = (): Starvation =>
  spellsOf(isContended, "other work competed for the hypervisor's CPUs");

function spellsOf(holds: (load: LoadObservation) => boolean, lead: string): Starvation {
  const spells: Spell[] = [];
  let latest: LoadObservation | undefined;
  return {
    sampledAt: () => latest?.at ?? -Infinity,
    observe(load) {
      const { at, cpu } = load;
      const previousAt = latest?.at ?? -Infinity;
      latest = load;
      if (!cpu || !holds(load)) return false;
      const from = Math.max(previousAt, at - 2 * cpu.overMs);
      const last = spells.at(-1);
      // Samples are joined so that days of them take little room, but only so far that the figures stay local.
      if (last?.to !== from || at - last.from > MINUTE) spells.push({ ...cpu, from, to: at });
      else {
        for (const name of figures) last[name] += ((cpu[name] - last[name]) * (at - from)) / (at - last.from);
        last.to = at;
      }
      return true;
    },
    explains(from, to) {
      const endedAt = spells.findLast((spell) => spell.to <= to)?.to ?? -Infinity;
      const sinceMs = to - endedAt;
      const isRecovering = sinceMs <= recovery.mostMs && sinceMs >= (to - from) / 2;
      const before = isRecovering && this.during(endedAt - 2 * Math.max(sinceMs, recovery.leastMs), endedAt);
      return this.during(from, to) ?? (before ? `${before}, until ${formatDuration(sinceMs)} before this` : undefined);
    },
    during(from, to) {
      const parts = spells
        .slice(spells.findLastIndex((spell) => spell.to + holdsMs < from) + 1)
        .map((spell) => {
          const end = spell.to === latest?.at ? spell.to + holdsMs : spell.to;
          return { spell, ms: Math.min(to, end) - Math.max(from, spell.from) };
        })
        .filter(({ ms }) => ms > 0);
      const starvedMs = parts.reduce((sum, { ms }) => sum + ms, 0);
      if (starvedMs === 0 || starvedMs < (to - from) / 2) return undefined;
      const [cluster = 0, others = 0, stolen = 0, runnable = 0] = figures.map(
        (name) => parts.reduce((sum, { spell, ms }) => sum + spell[name] * ms, 0) / starvedMs,
      );
      return (
        `${lead} for ${formatDuration(starvedMs)} of ${formatDuration(to - from)}: ` +
        `it took ${(others + stolen).toFixed(1)} of ${latest?.cpus} CPUs` +
        `${stolen >= 0.05 ? ` (${stolen.toFixed(1)} as steal time)` : ''} and the cluster got ${cluster.toFixed(1)}, ` +
        `with ${Math.round(runnable)} tasks runnable`
      );
    },
  };
}
