import { parseAllDocuments, stringify } from 'yaml';
import type { Host } from '../../host/host.js';
import { virshCommand } from '../../libvirt/virsh.js';
import { messageOf } from '../../support/errors.js';
import { scriptCommand } from '../../support/script.js';
import { SECOND } from '../../support/units.js';
import { withDeadline } from '../../support/wait.js';
import type { Site } from '../site.js';
import { getJson } from './api.js';
import { servicesGuest } from './names.js';

const script = 'harness/distros/kubeadm/shell/gather.sh';
const deadlineMs = 20 * SECOND;

/**
 * Saves the state of a cluster as it is now, by file name. A part that cannot be had is saved as the reason why, and
 * never keeps the others from being saved.
 */
export async function collect(site: Site, save: (file: string, text: string) => void): Promise<void> {
  const fetch = async (file: string, read: (signal: AbortSignal) => Promise<string>): Promise<void> => {
    const result = await withDeadline(file, { timeoutMs: deadlineMs }, read).then(
      (text) => ({ file, text }),
      (error: unknown) => ({ file: `${file}.missing`, text: `${messageOf(error)}\n` }),
    );
    save(result.file, result.text);
  };
  const output =
    (from: Host, argv: readonly string[], clean = (text: string) => text) =>
    async (signal: AbortSignal) =>
      clean((await from.run(argv, { signal })).stdout);
  const services = site.guest(servicesGuest);
  const listing = (args: readonly string[], clean?: (text: string) => string) => async (signal: AbortSignal) => {
    // kubectl would go on asking a dead API until the deadline.
    await getJson(site, '/api/v1/namespaces/default', signal, 3 * SECOND);
    return output(services, ['kubectl', 'get', '--all-namespaces', ...args], clean)(signal);
  };
  await Promise.all([
    fetch('cluster/objects.json', listing(['nodes,pods,events,poddisruptionbudgets', '--output=json'], withoutSecrets)),
    fetch('cluster/overview.txt', listing(['nodes,pods,poddisruptionbudgets', '--output=wide'])),
    fetch(
      `${servicesGuest}/journal.log`,
      output(services, ['journalctl', '--output=short-iso-precise', '--lines=5000']),
    ),
    fetch('libvirt.txt', output(site.host, virshCommand(['domstats', ...site.layout.guests.map(({ uuid }) => uuid)]))),
    ...site.plan.nodes.flatMap(({ name }) => [
      fetch(`${name}/state.txt`, output(site.guest(name), scriptCommand(script, ['state']))),
      fetch(
        `${name}/manifests.yaml`,
        output(site.guest(name), scriptCommand(script, ['manifests']), manifestsWithoutSecrets),
      ),
      fetch(`${name}/containers.log`, output(site.guest(name), scriptCommand(script, ['containers']))),
    ]),
  ]);
}

/** Pods can hold secrets in their environment, and again in the annotation that `kubectl apply` leaves. */
function redact(key: unknown, value: unknown): unknown {
  if (key === 'kubectl.kubernetes.io/last-applied-configuration') return undefined;
  if (key !== 'env' || !Array.isArray(value)) return value;
  return (value as ({ value?: string } | null)[]).map((each) =>
    each?.value ? { ...each, value: '[redacted]' } : each,
  );
}

export function withoutSecrets(json: string): string {
  return `${JSON.stringify(JSON.parse(json), redact, 1)}\n`;
}

/** Of a manifest that does not parse, only the kind of mistake is kept, since its secrets cannot be found. */
export function manifestsWithoutSecrets(yaml: string): string {
  const cleaned = parseAllDocuments(yaml).map((document) => {
    const [error] = document.errors;
    return error ? `# A manifest does not parse: ${error.code}\n` : stringify(document.toJS({ reviver: redact }));
  });
  return cleaned.join('---\n');
}
