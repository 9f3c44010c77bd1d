import { checks } from '../../checks/catalog.js';
import { suggest } from '../problems.js';
import type { Rule } from './rule.js';

export const checkNames: Rule = ({ rules, knownIssues = [] }, { refuse }) => {
  const ids = checks.map(({ id }) => id);
  const names = (rules ?? []).map((rule) => rule?.name);
  names.forEach((name, index) => {
    if (name === undefined) return;
    const owner = ids.includes(name)
      ? 'a built-in check'
      : names.indexOf(name) < index && `rules.${names.indexOf(name)}`;
    if (owner) refuse(['rules', index, 'name'], `${name} is already the name of ${owner}; choose another`);
  });

  // An entry may be meant for the rule whose name was refused.
  if (!rules || names.includes(undefined)) return;
  const known = [...ids, ...names.filter((name) => name !== undefined)];
  knownIssues.forEach((issue, index) => {
    if (issue?.check === undefined || known.includes(issue.check)) return;
    refuse(['knownIssues', index, 'check'], `${issue.check} is no check or rule; ${suggest(issue.check, known)}`);
  });
};
