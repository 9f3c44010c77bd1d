import { readFile } from 'node:fs/promises';
import type { Host } from '../host/host.js';
import { localHost } from '../host/local.js';
import { missingPackages } from '../lab/packages.js';
import { chooseSubnet } from '../libvirt/subnet.js';
import { libvirtUri, virshCommand } from '../libvirt/virsh.js';
import { messageOf } from '../support/errors.js';
import { formatSize, GiB } from '../support/units.js';
import type { Plan } from '../topology/types.js';
import { roomFor, roomOn } from './capacity.js';
import type { Hypervisor } from './hypervisor.js';
import { takenSubnets } from './state.js';

export interface Diagnosis {
  readonly topic: string;
  /** A `warn` may never matter. */
  readonly result: 'ok' | 'warn' | 'problem';
  readonly seen: string;
  readonly fix?: string;
}

function weigh(
  topic: string,
  isFine: boolean,
  seen: string,
  fix: string,
  otherwise: Diagnosis['result'] = 'problem',
): Diagnosis {
  return isFine ? { topic, result: 'ok', seen } : { topic, result: otherwise, seen, fix };
}

const succeeds = async (host: Host, argv: readonly string[]): Promise<boolean> =>
  (await host.run(argv, { mayFail: true })).code === 0;

/** The node image is built on the workstation, whichever host runs it. */
export async function examineWorkstation(): Promise<Diagnosis[]> {
  const system = `${process.platform} on ${process.arch}`;
  if (system !== 'linux on x64')
    return [weigh('workstation', false, system, 'use Linux on x86-64, where the node image can be built')];
  const missing = await missingPackages();
  const isRoot = process.getuid?.() === 0;
  const hasSudo = await succeeds(localHost(), ['sh', '-c', 'command -v sudo']);
  const filesystems = await readFile('/proc/filesystems', 'utf8');
  return [
    weigh(
      'packages',
      missing.length === 0,
      missing.length === 0 ? 'all installed' : `missing: ${missing.join(' ')}`,
      'virtsoak setup',
    ),
    weigh(
      'root',
      isRoot || hasSudo,
      isRoot ? 'running as root' : hasSudo ? 'through sudo' : 'not root, and no sudo',
      'install sudo, or run as root',
    ),
    weigh(
      'overlayfs',
      filesystems.includes('overlay'),
      filesystems.includes('overlay') ? 'loaded' : 'not loaded',
      'sudo modprobe overlay',
      'warn',
    ),
  ];
}

const tools = [
  'virsh',
  'bash',
  'flock',
  'ip',
  'ssh-keygen',
  'mke2fs',
  'resize2fs',
  'debugfs',
  'dnsmasq',
  'tar',
  'sha256sum',
];
/** Each guest's systemd, kubelet and container runtime take some, and all of them count against root. */
const inotifyPerGuest = 25;
/** What a guest of an idle cluster writes to its sparse disks. */
const diskPerGuest = 1.5 * GiB;

export async function examineHypervisor(hypervisor: Hypervisor, plan: Plan): Promise<Diagnosis[]> {
  const { host } = hypervisor;
  const lacking = 'PATH=$PATH:/usr/sbin:/sbin; for tool; do command -v "$tool" >/dev/null || echo "$tool"; done';
  const missing = (await host.run(['sh', '-c', lacking, 'sh', ...tools])).stdout.trim().replaceAll('\n', ' ');
  const version = await host.run(virshCommand(['version']), { mayFail: true });
  const libvirtSays =
    version.code === 0
      ? (/library: (.*)/.exec(version.stdout)?.[1] ?? 'answers')
      : version.stderr.trim().replaceAll('\n', '; ');
  const [free, wanted] = [await roomOn(hypervisor), roomFor(plan)];
  const guests = plan.nodes.length + 1;
  const inotify = Number((await host.run(['cat', '/proc/sys/fs/inotify/max_user_instances'])).stdout);
  // The device alone does not mean that KVM works.
  const hasKvm = await succeeds(host, ['sh', '-c', 'test -c /dev/kvm && grep -qwE "vmx|svm" /proc/cpuinfo']);
  const room = (key: keyof typeof free): string =>
    `${formatSize(free[key])} free; ${plan.name} may use ${formatSize(wanted[key])}`;

  return [
    weigh(
      'tools',
      missing === '',
      missing === '' ? 'all there' : `missing: ${missing}`,
      "install libvirt's client, dnsmasq, e2fsprogs, iproute2 and OpenSSH on the host",
    ),
    weigh(
      'libvirt',
      version.code === 0,
      libvirtSays,
      `install libvirt's LXC driver, start libvirtd, and let the login use ${libvirtUri} (the libvirt group)`,
    ),
    plan.virt === 'kvm'
      ? weigh(
          'kvm',
          hasKvm,
          hasKvm ? 'available' : 'no /dev/kvm, or the CPU shows neither vmx nor svm',
          'turn on virtualisation in the firmware, or nested virtualisation',
        )
      : {
          topic: 'kvm',
          result: 'ok',
          seen: `${hasKvm ? 'available' : 'not available'}; virt: ${plan.virt} does not need it`,
        },
    // Containers take memory and disk only as they use it.
    weigh(
      'memory',
      free.memoryBytes >= wanted.memoryBytes,
      room('memoryBytes'),
      'free some, or lower nodes.*.memory',
      plan.virt === 'lxc' ? 'warn' : 'problem',
    ),
    weigh(
      'disk',
      free.diskBytes >= wanted.diskBytes,
      room('diskBytes'),
      `free some under ${hypervisor.dataDir}; virtsoak gc --checkpoints may`,
      free.diskBytes >= guests * diskPerGuest ? 'warn' : 'problem',
    ),
    weigh(
      'inotify',
      inotify >= guests * inotifyPerGuest,
      `${inotify} instances a user`,
      'sudo sysctl fs.inotify.max_user_instances=1024',
      'warn',
    ),
    ...(version.code === 0 ? [await examineSubnet(hypervisor, plan)] : []),
  ];
}

async function examineSubnet(hypervisor: Hypervisor, { network }: Plan): Promise<Diagnosis> {
  try {
    return {
      topic: 'subnet',
      result: 'ok',
      seen: `${chooseSubnet(network.cidr, await takenSubnets(hypervisor))} is free`,
    };
  } catch (error) {
    return {
      topic: 'subnet',
      result: 'problem',
      seen: messageOf(error),
      fix: 'set network.cidr, or remove a cluster with down',
    };
  }
}
