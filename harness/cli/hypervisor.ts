import type { Hypervisor, Place } from '../cluster/hypervisor.js';
import type { Surroundings } from '../run/surroundings.js';
import { exitCodes, UsageError } from '../support/errors.js';

type Use<Found> = (hypervisor: Found, surroundings: Surroundings) => Promise<number | void>;

/** For a command that looks at what a host holds. An empty lab is not started for that, and `use` gets no hypervisor. */
export async function onHostIfAny(place: Place, use: Use<Hypervisor | undefined>): Promise<number> {
  const { labIsEmpty } = await import('../lab/lab.js');
  const { withSurroundings } = await import('../run/surroundings.js');
  const isEmpty = place.host === 'lab' && (await labIsEmpty());
  return withSurroundings(
    place,
    async (surroundings) =>
      (await use(isEmpty ? undefined : await surroundings.hypervisor(), surroundings)) ?? exitCodes.passed,
  );
}

/** For a command that works on something that the host must hold. */
export function onHost(place: Place, wanted: string, use: Use<Hypervisor>): Promise<number> {
  return onHostIfAny(place, (hypervisor, surroundings) => {
    if (hypervisor === undefined) throw new UsageError(`no ${wanted} on ${place.host}; it has none`);
    return use(hypervisor, surroundings);
  });
}
