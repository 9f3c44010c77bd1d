import { checks } from '../../checks/catalog.js';
import { isBuiltinProbe } from '../../history/probe.js';
import { suggest } from '../problems.js';
import type { KeyPath } from '../tree.js';
import type { Rule } from './rule.js';

/** `own` has the user's checks with their files. Where `mayBeAbsent`, a name may be that of one that is not loaded. */
export const checkNames =
  (own: ReadonlyMap<{ readonly id: string }, string>, mayBeAbsent: (path: KeyPath) => boolean): Rule =>
  ({ rules, probes, knownIssues = [] }, { refuse }) => {
    const owners = new Map(checks.map(({ id }) => [id, 'a built-in check']));
    for (const [{ id }, file] of own) {
      const owner = owners.get(id) ?? (isBuiltinProbe(id) && 'a built-in probe');
      if (owner) refuse(['checkFiles'], `${file}: ${id} is already the name of ${owner}; choose another`);
      else owners.set(id, `a check of ${file}`);
    }
    let isWhole = true;
    for (const [key, entries] of Object.entries({ rules, probes })) {
      for (const [index, entry] of (entries ?? [undefined]).entries()) {
        isWhole &&= entry?.name !== undefined;
        if (entry?.name === undefined) continue;
        const { name } = entry;
        const owner = owners.get(name) ?? (key === 'probes' && isBuiltinProbe(name) && 'a built-in probe');
        if (owner) refuse([key, index, 'name'], `${name} is already the name of ${owner}; choose another`);
        else owners.set(name, `${key}.${index}`);
      }
    }

    // An entry may be meant for the rule whose name was refused.
    if (!isWhole) return;
    knownIssues.forEach((issue, index) => {
      if (issue?.check === undefined || owners.has(issue.check) || mayBeAbsent(['knownIssues', index, 'check'])) return;
      const advice = suggest(issue.check, [...owners.keys()]);
      refuse(['knownIssues', index, 'check'], `${issue.check} is no check or rule; ${advice}`);
    });
  };

export const probeTargets: Rule = ({ probes = [] }, { refuse }) =>
  probes.forEach((probe, index) => {
    if (!probe || (probe.http === undefined) !== (probe.tcp === undefined)) return;
    const has = probe.http === undefined ? 'no target' : 'two targets';
    refuse(['probes', index], `has ${has}; give either http: ADDRESS or tcp: HOST:PORT`);
  });

export const onePrometheus: Rule = ({ prometheus: given }, { refuse }) => {
  if (given?.service !== undefined && given.url !== undefined)
    refuse(['prometheus'], 'has both service and url; give one');
  given?.conditions?.forEach((each, index, all) => {
    if (each?.name !== undefined && all.slice(0, index).some((earlier) => earlier?.name === each.name))
      refuse(['prometheus', 'conditions', index, 'name'], `${each.name} is given twice; choose another`);
  });
};
