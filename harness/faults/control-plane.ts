import { z } from 'zod';
import { etcdClientPort } from '../distros/etcd-client.js';
import { writeText } from '../host/files.js';
import { defineFault, faultScript, inBackground, node, runOn, seconds } from './definition.js';

const flood = { node, perSecond: z.number().positive().max(200).default(10), duration: seconds };

export const floodEtcd = defineFault(flood, ['ssh'], (fault, { plan, ssh }, id) => {
  const client = ssh.guest(plan.services?.name ?? fault.node);
  const argv = faultScript('flood', ssh.addressOf(fault.node), etcdClientPort, (1 / fault.perSecond).toFixed(4));
  return {
    description: `flooded etcd on ${fault.node} with ${fault.perSecond} connections a second`,
    ...inBackground(client, `flood-${id}`, argv, `--property=RuntimeMaxSec=${fault.duration}`),
  };
});

const manifest = { node, pod: z.string().regex(/^\w[\w-]*$/), content: z.string().nullable() };

export const replaceManifest = defineFault(manifest, ['ssh'], ({ node: name, pod, content }, { ssh }, id) => {
  const guest = ssh.guest(name);
  const [file, saved] = [`/etc/kubernetes/manifests/${pod}.yaml`, `/etc/kubernetes/virtsoak-saved-${id}`];
  return {
    description: `${content === null ? 'removed' : 'replaced'} the ${pod} manifest on ${name}`,
    async inject(signal) {
      await guest.run(faultScript('save', file, saved), { signal });
      await (content === null
        ? guest.run(['rm', file], { signal })
        : writeText(guest, file, content, { mode: 0o600, signal }));
    },
    undo: runOn(guest, faultScript('put_back', file, saved)),
  };
});
