import { messageOf } from '../../support/errors.js';
import { plural } from '../../support/text.js';
import { parseSize } from '../../support/units.js';
import { nearMiss } from '../problems.js';
import { maxNodes } from '../schema.js';
import type { KeyPath } from '../tree.js';
import { parseName } from '../values.js';
import { type GroupInUse, groupsInUse, roleOf, type Rule } from './rule.js';

/** OpenShift's installer checks its minimums only after the nodes boot, and then waits until it times out. */
const minimums = {
  kubeadm: {
    master: { what: 'a kubeadm master', vcpus: 1, memory: '1700MiB', disk: '2GiB' },
    worker: { what: 'a kubeadm worker', vcpus: 1, memory: '512MiB', disk: '2GiB' },
    single: { what: 'a kubeadm master', vcpus: 1, memory: '1700MiB', disk: '2GiB' },
  },
  openshift: {
    master: { what: 'an OpenShift master', vcpus: 4, memory: '16GiB', disk: '100GB' },
    worker: { what: 'an OpenShift worker', vcpus: 2, memory: '8GiB', disk: '100GB' },
    single: { what: 'a single OpenShift node', vcpus: 8, memory: '16GiB', disk: '100GB' },
  },
};

const masterCounts = {
  kubeadm: { allowed: [1, 3], text: '1 or 3' },
  openshift: { allowed: [1, 3, 4, 5], text: '1, 3, 4 or 5' },
};

/** NaN, which no comparison holds for, if a count was refused. */
function total(groups: readonly GroupInUse[]): number {
  return groups.reduce((sum, { count }) => sum + (count ?? NaN), 0);
}

/** A group whose role is not known might hold masters. */
function masterCount(groups: readonly GroupInUse[]): number {
  return groups.every(({ role }) => role) ? total(groups.filter(({ role }) => role === 'master')) : NaN;
}

export const groupNames: Rule = ({ nodes = {} }, { refuse }) => {
  for (const [name, group] of Object.entries(nodes)) {
    const path = ['nodes', name];
    try {
      parseName(name);
    } catch (error) {
      refuse(path, messageOf(error));
    }
    const [role, implied] = [roleOf(name, group), roleOf(name, undefined)];
    if (group && !role) {
      const meant = nearMiss(name, ['master', 'worker']);
      refuse([...path, 'role'], `is missing; give master or worker${meant ? `, or call the group ${meant}` : ''}`);
    } else if (implied && role !== implied) {
      refuse([...path, 'role'], `${role} contradicts the group's name; remove the role or rename the group`);
    }
  }
};

export const nodeCounts: Rule = (topology, { refuse }) => {
  if (!topology.nodes) return;
  const distro = topology.cluster?.distro;
  const groups = groupsInUse(topology);
  const masters = masterCount(groups);
  const countOf = (group: GroupInUse | undefined): KeyPath => (group ? [...group.path, 'count'] : ['nodes']);

  if (total(groups) > maxNodes) {
    const largest = groups.toSorted((a, b) => total([b]) - total([a]))[0];
    refuse(countOf(largest), `brings the cluster to ${total(groups)} nodes; use at most ${maxNodes}`);
  }
  if (masters === 0) {
    const path = topology.nodes.master ? ['nodes', 'master', 'count'] : ['nodes'];
    refuse(path, '0 masters make no cluster; give a group called master a count of 1 or 3');
  } else if (distro && masters > 0 && !masterCounts[distro].allowed.includes(masters)) {
    const why = masters === 2 ? ', since etcd loses quorum when either stops' : '';
    const path = countOf(groups.findLast(({ role }) => role === 'master'));
    refuse(path, `${masters} masters are not supported${why}; ${distro} takes ${masterCounts[distro].text}`);
  }
  const workers = groups.filter(({ role }) => role === 'worker');
  if (distro === 'openshift' && masters === 1 && total(workers) > 0) {
    const found = plural(total(workers), 'worker');
    refuse(countOf(workers[0]), `a single OpenShift node cannot be installed with ${found}; use 0, or 3 masters`);
  }
};

export const nodeSizes: Rule = (topology, { refuse, typed }) => {
  const distro = topology.cluster?.distro;
  if (!distro) return;
  const groups = groupsInUse(topology);
  for (const { role, path, vcpus, memory, disks } of groups) {
    if (!role) continue;
    const minimum = minimums[distro][role === 'master' && total(groups) === 1 ? 'single' : role];
    const atLeast = (key: KeyPath, value: number | undefined, least: number | string): void => {
      if (value === undefined || value >= (typeof least === 'string' ? parseSize(least) : least)) return;
      const at = [...path, ...key];
      const decimal = /\d\s*[MG]B$/i.test(typed(at)) && /iB$/.test(String(least)) ? ' (GB and MB are decimal)' : '';
      refuse(at, `${typed(at)} is below the minimum for ${minimum.what}${decimal}; give at least ${least}`);
    };
    atLeast(['vcpus'], vcpus, minimum.vcpus);
    atLeast(['memory'], memory, minimum.memory);
    atLeast(['disks', 0, 'size'], disks?.[0]?.size, minimum.disk);
  }
};
