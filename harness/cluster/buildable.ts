import { UsageError } from '../support/errors.js';
import type { Plan } from '../topology/types.js';

export function requireBuildable({ name, virt, cluster }: Plan): void {
  if (cluster.distro === 'kubeadm' && virt === 'lxc') return;
  throw new UsageError(
    `${name} asks for ${cluster.distro} on virt: ${virt}. This version builds kubeadm clusters on virt: lxc; ` +
      'it can plan the others, and analyze their logs.',
  );
}
