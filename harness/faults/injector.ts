import type { Cluster } from '../cluster/cluster.js';
import type { Emit, StepObservation } from '../history/observation.js';
import type { Context } from '../support/context.js';
import { HarnessError, messageOf, UsageError } from '../support/errors.js';
import { sleep } from '../support/wait.js';
import { floodEtcd, replaceManifest } from './control-plane.js';
import type { FaultDefinition, Injection } from './definition.js';
import { fillDisk, stallDisk } from './disks.js';
import type { Fault } from './fault.js';
import { ledgerOf } from './ledger.js';
import { isolateNode, killNode, pauseNode, rebootNode } from './nodes.js';
import { killProcess, pauseProcess, withLeader } from './processes.js';
import { prepareRecovery } from './recovery.js';
import { stressCpu, stressMemory } from './stress.js';
import { holdDrain, removeImage } from './workloads.js';

/** The compiler holds each definition to the public type of its fault. */
const definitions: { readonly [Each in Fault as Each['type']]: FaultDefinition<Omit<Each, 'type'>> } = {
  'kill-node': killNode,
  'pause-node': pauseNode,
  'reboot-node': rebootNode,
  'isolate-node': isolateNode,
  'kill-process': killProcess,
  'pause-process': pauseProcess,
  'stress-cpu': stressCpu,
  'stress-memory': stressMemory,
  'fill-disk': fillDisk,
  'stall-disk': stallDisk,
  'remove-image': removeImage,
  'flood-etcd': floodEtcd,
  'replace-manifest': replaceManifest,
  'hold-drain': holdDrain,
};

function injectionOf(cluster: Cluster, fault: Fault, id: number): Injection {
  if (!Object.hasOwn(definitions, fault?.type))
    throw new UsageError(`not a fault: ${JSON.stringify(fault)}\nthe types are ${Object.keys(definitions).join(', ')}`);
  const injection = definitions[fault.type](fault as never, cluster, id);
  // This throws for a node that the cluster lacks.
  if ('node' in fault && fault.node !== undefined) cluster.ssh?.guest(fault.node);
  return injection;
}

/** One that cannot be undone is no reason to leave the others. */
async function undoNewestFirst<Each>(faults: readonly Each[], undo: (each: Each) => Promise<void>): Promise<void> {
  const errors: unknown[] = [];
  for (const each of [...faults].reverse()) await undo(each).catch((error: unknown) => errors.push(error));
  if (errors.length > 0) throw new HarnessError(errors.map(messageOf).join('\n'));
}

/** Undoes the faults that a killed run left in a kept cluster. */
export async function undoLeftFaults(cluster: Cluster, { signal, say }: Context): Promise<void> {
  const ledger = ledgerOf(cluster);
  await undoNewestFirst((await ledger?.read()) ?? [], async ({ id, fault }) => {
    const { description, undo } = injectionOf(cluster, fault, id);
    await undo(signal);
    await ledger?.remove(id, signal);
    say(`fault undone: ${description}`);
  });
}

/** The faults of one run, each recorded in the history. */
export interface Faults {
  inject(fault: Fault, signal: AbortSignal): Promise<number>;
  /**
   * Injects a fault into a healthy cluster, undoes it after `holdMs`, and waits until the cluster is healthy again. The
   * checks expect what it takes out of service until then. Gives the milliseconds of the recovery.
   */
  survive(fault: Fault, holdMs: number, signal: AbortSignal): Promise<number>;
  /** Does nothing the second time. */
  undo(id: number, signal: AbortSignal): Promise<void>;
  /** Newest first, since a later fault may stand in the way of undoing an earlier one. Says whether the run has had any. */
  undoAll(signal: AbortSignal): Promise<boolean>;
}

export function createFaults(cluster: Cluster, emit: Emit): Faults {
  const active = new Map<number, (signal: AbortSignal) => Promise<void>>();
  const ledger = ledgerOf(cluster);
  let lastId = 0;
  const undo: Faults['undo'] = async (id, signal) => {
    await active.get(id)?.(signal);
    active.delete(id);
  };

  async function inject(
    given: Fault,
    signal: AbortSignal,
    isExpected = false,
  ): Promise<Injection & { id: number; node?: string }> {
    const fault = await withLeader(cluster, given, signal);
    const id = ++lastId;
    const injection = injectionOf(cluster, fault, id);
    const { description, takes } = injection;
    const node = 'node' in fault ? fault.node : undefined;
    const facts = {
      kind: 'fault',
      id,
      type: fault.type,
      description,
      node,
      ...(isExpected && { expected: takes }),
    } as const;
    active.set(id, async (stop) => {
      await injection.undo(stop);
      await ledger?.remove(id, stop);
      emit({ ...facts, state: 'undone' });
    });
    emit({ ...facts, state: 'injected' });
    await ledger?.add({ id, fault }, signal);
    await injection.inject(signal);
    return { ...injection, id, node };
  }

  return {
    async inject(fault, signal) {
      const { id, isBrief } = await inject(fault, signal);
      if (isBrief) await undo(id, signal);
      return id;
    },
    async survive(fault, holdMs, signal) {
      const waitForRecovery = await prepareRecovery(cluster, signal);
      const injectedAt = performance.now();
      const { id, node, isBrief, requireBack } = await inject(fault, signal, true);
      if (!isBrief) await sleep(holdMs, signal);
      const began = isBrief ? injectedAt : performance.now();
      const tell = (state: StepObservation['state']): void => {
        if (node !== undefined) emit({ kind: 'step', node, step: 'recover', state });
      };
      tell('started');
      try {
        await undo(id, signal);
        await waitForRecovery(node, requireBack);
      } catch (error) {
        tell(signal.aborted ? 'cut-short' : 'failed');
        throw error;
      }
      tell('passed');
      return performance.now() - began;
    },
    undo,
    async undoAll(signal) {
      await undoNewestFirst([...active.keys()], (id) => undo(id, signal));
      return lastId > 0;
    },
  };
}
