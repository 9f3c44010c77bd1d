import { z } from 'zod';
import { requireCapabilities, type Capability, type Cluster, type ClusterWith } from '../cluster/cluster.js';
import type { FaultObservation } from '../history/observation.js';
import type { Host } from '../host/host.js';
import { UsageError } from '../support/errors.js';
import { scriptCommand } from '../support/script.js';
import { parseDuration, SECOND } from '../support/units.js';

/**
 * A fault that is ready to happen. `undo` is safe after an `inject` that failed half way. It needs nothing that `inject`
 * kept in memory, since a later command undoes what a killed run left.
 */
export interface Injection {
  readonly description: string;
  /** It is over once it has been injected. */
  readonly isBrief?: boolean;
  /** What it takes out of service, in a cluster that is healthy. */
  readonly takes?: FaultObservation['expected'];
  readonly inject: (signal: AbortSignal) => Promise<unknown>;
  readonly undo: (signal: AbortSignal) => Promise<unknown>;
  /** Throws until what the cluster has to mend by itself is mended. */
  readonly requireBack?: (signal: AbortSignal) => Promise<void>;
}

/** `id` tells apart what two faults of one kind leave on a node. */
export type FaultDefinition<Given> = (given: Given & { type: string }, cluster: Cluster, id: number) => Injection;

/** Playwright does not check a suite's types, so each fault checks its own keys. */
export function defineFault<Shape extends z.ZodRawShape, Needs extends Capability>(
  shape: Shape,
  needs: readonly Needs[],
  prepare: (fault: z.output<z.ZodObject<Shape>>, cluster: ClusterWith<Needs>, id: number) => Injection,
): FaultDefinition<z.input<z.ZodObject<Shape>>> {
  return (given, cluster, id) => {
    const { type, ...keys } = given;
    const { data, error } = z.strictObject(shape).safeParse(keys);
    if (error) throw new UsageError(`not a fault: ${JSON.stringify(given)}\n${z.prettifyError(error)}`);
    return prepare(data, requireCapabilities(cluster, needs, type), id);
  };
}

export const node = z.string();

/** The `duration` after which a fault ends by itself, also if the harness has died. */
export const seconds = z
  .string()
  .default('10m')
  .transform((text) => Math.max(1, Math.ceil(parseDuration(text) / SECOND)));

export const faultScript = (...args: (string | number)[]): string[] =>
  scriptCommand('harness/faults/shell/fault.sh', args.map(String));

export const runOn =
  (host: Host, argv: readonly string[]): Injection['inject'] =>
  (signal) =>
    host.run(argv, { signal });

/** Runs a command in a guest as a service, which outlives the connection and ends with all its children. */
export function inBackground(
  host: Host,
  name: string,
  argv: readonly string[],
  ...flags: string[]
): Pick<Injection, 'inject' | 'undo'> {
  const prefix = `virtsoak-${name}-`;
  const escaped = argv.map((word) => word.replaceAll('$', '$$$$'));
  return {
    inject: runOn(host, ['systemd-run', '--collect', `--unit=${prefix}${Date.now()}`, ...flags, ...escaped]),
    // As a pattern, the name may match nothing: the command may have run its time.
    undo: runOn(host, ['systemctl', 'stop', `${prefix}*`]),
  };
}
