import type { Host } from '../../host/host.js';
import { virshCommand } from '../../libvirt/virsh.js';
import { messageOf } from '../../support/errors.js';
import { scriptCommand } from '../../support/script.js';
import { SECOND } from '../../support/units.js';
import { withDeadline } from '../../support/wait.js';
import type { Site } from '../site.js';
import { servicesGuest } from './names.js';

const script = 'harness/distros/kubeadm/shell/gather.sh';
const deadlineMs = 20 * SECOND;

/**
 * Saves the state of a cluster as it is now, by file name. A part that cannot be had is saved as the reason why, and
 * never keeps the others from being saved.
 */
export async function collect(site: Site, save: (file: string, text: string) => void): Promise<void> {
  const fetch = async (
    file: string,
    from: Host,
    argv: readonly string[],
    clean = (text: string) => text,
  ): Promise<void> => {
    const result = await withDeadline(file, { timeoutMs: deadlineMs }, async (signal) =>
      clean((await from.run(argv, { signal })).stdout),
    ).then(
      (text) => ({ file, text }),
      (error: unknown) => ({ file: `${file}.missing`, text: `${messageOf(error)}\n` }),
    );
    save(result.file, result.text);
  };
  const services = site.guest(servicesGuest);
  const get = ['kubectl', 'get', '--all-namespaces', '--request-timeout=5s'];
  await Promise.all([
    fetch(
      'cluster/objects.json',
      services,
      [...get, 'nodes,pods,events,poddisruptionbudgets', '--output=json'],
      withoutSecrets,
    ),
    fetch('cluster/overview.txt', services, [...get, 'nodes,pods,poddisruptionbudgets', '--output=wide']),
    fetch(`${servicesGuest}/journal.log`, services, ['journalctl', '--output=short-iso-precise', '--lines=5000']),
    fetch('libvirt.txt', site.host, virshCommand(['domstats', ...site.layout.guests.map(({ uuid }) => uuid)])),
    ...site.plan.nodes.flatMap(({ name }) => [
      fetch(`${name}/state.txt`, site.guest(name), scriptCommand(script, ['state'])),
      fetch(`${name}/containers.log`, site.guest(name), scriptCommand(script, ['containers'])),
    ]),
  ]);
}

/** Pods can hold secrets in their environment, and again in the annotation that `kubectl apply` leaves. */
export function withoutSecrets(json: string): string {
  const redact = (key: string, value: unknown): unknown => {
    if (key === 'kubectl.kubernetes.io/last-applied-configuration') return undefined;
    if (key !== 'env' || !Array.isArray(value)) return value;
    return (value as { value?: string }[]).map((each) => (each.value ? { ...each, value: '[redacted]' } : each));
  };
  return `${JSON.stringify(JSON.parse(json), redact, 1)}\n`;
}
