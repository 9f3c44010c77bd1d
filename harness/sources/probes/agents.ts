import type { LogEntry, RunContext } from '../../history/run-context.js';
import { writeText } from '../../host/files.js';
import { shortHash } from '../../images/cache.js';
import { ignore } from '../../support/abort.js';
import { SECOND } from '../../support/units.js';
import { sleep } from '../../support/wait.js';
import { probeNamespace } from '../../workloads/web-server.js';
import { containerLog } from '../container-logs.js';
import { nodeLog } from '../node-log.js';
import { defineSource, pollScaleOf, repeat, trackContact, type Source } from '../source.js';
import { deployProbes, peersFile, type Probed } from './pods.js';
import { createReporter } from './report.js';

/** An agent prints something every few seconds. */
const silenceMs = 15 * SECOND;
const logs = `/var/log/pods/${probeNamespace}_*/@(agent|volume)`;
const states = ['ok', 'slow', 'failed'] as const;

/** What the nodes' agents have told, as far as one needs it of another. */
interface Shared {
  readonly addresses: Map<string, string>;
  /** The last number that the StatefulSet's pod flushed to its volume. */
  flushed: number;
}

/** Reads one node's probes from their containers' logs, and tells its agent where the others are. Neither needs the API. */
function nodeProbes(cluster: Probed, node: string, from: 'start' | 'now', shared: Shared): Source {
  return async (context) => {
    const { emit, now, signal } = context;
    const guest = cluster.ssh.guest(node);
    const report = createReporter(context);
    const scale = pollScaleOf(cluster);
    const names = ['dns', 'service', ...(cluster.plan.settings.probes ?? []).map(({ name }) => name)];
    let heardAt = now();
    let telling: Promise<unknown> | undefined;

    const tellPeers = (address: string, known: string): void => {
      shared.addresses.set(node, address);
      const peers = [...shared.addresses]
        .filter(([name]) => name !== node)
        .map((peer) => `${peer.join(' ')}\n`)
        .sort();
      if (known === shortHash(peers)) return;
      // The agent goes on saying which list it has, so a write that fails is made again.
      telling ??= writeText(guest, peersFile, `${shortHash(peers)}\n${peers.join('')}`, { signal, mode: 0o644 })
        .catch(ignore)
        .finally(() => (telling = undefined));
    };
    const hear = ({ unit, message }: LogEntry, isPast: boolean): void => {
      const [word = '', value = '', ...rest] = message.split(' ');
      if (unit === 'volume') {
        if (word === 'found' && !isPast && Number(value) < shared.flushed) {
          const subject = `persistentvolumeclaim/${probeNamespace}/data-volume-0`;
          emit({ kind: 'lost-write', subject, acknowledged: shared.flushed, found: Number(value) || undefined });
        }
        if (word === 'found' || word === 'wrote') shared.flushed = Number(value);
        return;
      }
      if (isPast) return;
      heardAt = now();
      const [[name = '', peer], [said, hundredths]] = [word.split(':'), value.split(':')];
      const state = states.find((each) => each === said);
      if (word === 'alive') tellPeers(value, rest[0] ?? '');
      // An agent of an earlier run may still be asking that run's probes.
      else if (state && (peer !== undefined || names.includes(name)))
        report(
          { name, node, peer },
          state,
          state === 'slow' ? `an answer took over ${scale}s` : rest.join(' ') || undefined,
          10 * Number(hundredths) || undefined,
        );
    };

    for (const name of names) report({ name, node }, 'unknown');
    const watchdog = setInterval(() => now() - heardAt > silenceMs * scale && report.silence(), SECOND);
    const log: RunContext['log'] = (_file, entries, take) => entries.forEach((entry) => hear(entry, take === 'before'));
    const source = nodeLog(guest, containerLog({ source: 'probe-log', file: '' }, logs, scale), from);
    await source({ ...context, log }).finally(() => clearInterval(watchdog));
  };
}

function deployment(cluster: Probed): Source {
  return (context) => {
    const contact = trackContact(context, 'probe-log', 'deployment');
    return repeat(context, contact, async () => {
      await deployProbes(cluster, context.signal);
      contact.made(true);
      await sleep(Infinity, context.signal);
    });
  };
}

export const agentsSource = defineSource({
  names: ['probe-log'],
  needs: ['ssh', 'probePods'],
  starts: 'late',
  open(cluster, from) {
    const shared = { addresses: new Map<string, string>(), flushed: 0 };
    return [deployment(cluster), ...cluster.plan.nodes.map(({ name }) => nodeProbes(cluster, name, from, shared))];
  },
});
