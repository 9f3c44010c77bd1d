import type { Role } from '../../history/observation.js';
import type { Group, Topology } from '../schema.js';
import type { KeyPath } from '../tree.js';
import type { Draft } from '../validate.js';

export interface RuleContext {
  readonly refuse: (path: KeyPath, message: string) => void;
  /** The value as it was typed, for a message: 16GB must not come back as 14.9GiB. */
  readonly typed: (path: KeyPath) => string;
}

/** A rule between fields. It passes over values that are absent from the draft, which the schema has reported. */
export type Rule = (topology: Draft<Topology>, context: RuleContext) => void;

export function roleOf(name: string, group: Draft<Group> | undefined): Role | undefined {
  return group?.role ?? (name === 'master' || name === 'worker' ? name : undefined);
}

export interface GroupInUse extends Draft<Group> {
  readonly name: string;
  readonly path: KeyPath;
}

/** A group with a count of 0 builds nothing, so it need not suit the distro or the kind of guest. */
export function groupsInUse({ nodes = {} }: Draft<Topology>): GroupInUse[] {
  return Object.entries(nodes).flatMap(([name, group]) =>
    group?.count === 0 ? [] : [{ ...group, name, role: roleOf(name, group), path: ['nodes', name] }],
  );
}
