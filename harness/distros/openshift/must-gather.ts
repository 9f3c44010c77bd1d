import { messageOf } from '../../support/errors.js';
import { scriptCommand } from '../../support/script.js';
import { formatDuration, MINUTE, SECOND } from '../../support/units.js';
import type { Keeper } from '../distro.js';
import { readVersion, type Client } from './client.js';

/** After its pod has had its time, oc still copies the files, or gathers what it can without a pod. */
const afterwardsMs = 5 * MINUTE;
/** How one starts, as text and in base64. That of a cluster that something else built is not known. */
const anyPullSecret = ['"auths"', btoa('{"auths":')];
/** The image registry's own secret, in its pods, in its operator's config and in a kubelet's log. */
const registrySecret = ['REGISTRY_HTTP_SECRET', 'httpSecret: '];
const file = 'must-gather.tar.gz';

/** It runs a pod, so it is tried only if the API answers. What keeps it from being had is saved in its place. */
export async function mustGather(client: Client, keeper: Keeper, podMs: number, signal: AbortSignal): Promise<void> {
  const { host, command, scratch } = client;
  const dir = `${scratch}/must-gather-${Date.now()}`;
  // A MachineConfig holds a secret as a data URL.
  const secrets = [...keeper.secrets(), ...anyPullSecret]
    .flatMap((secret) => [secret, encodeURIComponent(secret)])
    .concat(registrySecret);
  try {
    await readVersion(client, AbortSignal.any([signal, AbortSignal.timeout(10 * SECOND)]));
    const deadlineMs = podMs + afterwardsMs;
    keeper.say(`running must-gather for up to ${formatDuration(deadlineMs)}; Ctrl-C skips it`);
    const args = [dir, ...[podMs, deadlineMs].map((ms) => `${Math.ceil(ms / SECOND)}`), ...command(['oc'])];
    await host.run(scriptCommand('harness/distros/openshift/shell/must-gather.sh', args), {
      input: secrets.filter((secret) => !secret.includes('\n')).join('\n'),
      timeoutMs: deadlineMs + 10 * MINUTE,
      signal,
    });
    await host.download(`${dir}.tar.gz`, keeper.place(file), { signal });
    await host.run(['rm', `${dir}.tar.gz`]);
  } catch (error) {
    keeper.write(`${file}.missing`, `${messageOf(error)}\n`);
  }
}
