import { hasYear } from '../history/clock.js';
import type { Finding } from '../history/judgement.js';
import type { KnownIssue } from './settings.js';

/**
 * A failure as a warning if a known issue covers it. Expiry goes by the day on which the trouble began, so that a
 * run keeps its verdict. `today` stands in where the evidence does not give that day.
 */
export function applyKnownIssues(finding: Finding, issues: readonly KnownIssue[], today: string | undefined): Finding {
  if (finding.severity !== 'fail') return finding;
  const matching = issues.filter(({ subject }) => matchesWildcards(subject, finding.subject));
  if (matching.length === 0) return finding;
  const day = finding.from !== null && hasYear(Date.parse(finding.from)) ? finding.from.slice(0, 10) : today;
  const current = matching.find(({ expires }) => day === undefined || day <= expires);
  if (current) return { ...finding, severity: 'warn', excused: { by: 'known-issue', link: current.link } };
  const notes = matching.map(({ link, expires }) => `known issue ${link} expired on ${expires} and no longer applies`);
  return { ...finding, details: [...(finding.details ?? []), ...notes] };
}

function matchesWildcards(pattern: string, text: string): boolean {
  const [head = '', ...parts] = pattern.split('*');
  const tail = parts.pop();
  if (tail === undefined) return text === head;
  if (!text.startsWith(head)) return false;
  let position = head.length;
  for (const part of parts) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.slice(position).endsWith(tail);
}
