import { hasYear } from '../../harness/history/clock.js';
import type { Finding } from '../../harness/history/judgement.js';
import { printable } from '../../harness/support/text.js';
import { byName } from '../text.js';
import type { Snapshot } from './fold.js';
import { EVERY_LANE, groups } from './places.js';
import { createSpanStore, type Row } from './spans.js';
import type { Lane, Span, TimelineView } from './view.js';

export interface ListedFinding {
  readonly check: string;
  readonly finding: Finding;
  /** The id of the element that describes it, if the page has room for one. */
  readonly id?: string;
}

const FINDING_BUDGET_BYTES = 400_000;
const MAX_STACK = 3;

/** Arranges a snapshot and the findings as the page shows them; null when nothing has a time. */
export function layOut(snapshot: Snapshot, listed: readonly ListedFinding[]): TimelineView | null {
  const timed = listed.filter(({ finding }) => finding.from !== null);
  const start = (each?: ListedFinding): number => Date.parse(each?.finding.from ?? '');
  const withYear = hasYear(snapshot.extent?.from ?? start(timed[0]));
  const findings = timed.filter((each) => hasYear(start(each)) === withYear);
  const times = findings.flatMap(({ finding }) => [finding.from, finding.to]).map((time) => Date.parse(time ?? ''));
  const known = [...times, snapshot.extent?.from, snapshot.extent?.to].filter(
    (time): time is number => Number(time) > 0,
  );
  if (known.length === 0) return null;
  const to = known.reduce((a, b) => Math.max(a, b));
  const rows = [...snapshot.rows, ...findingRows(findings, snapshot.teardownAt ?? to)];
  // A node that has been Ready for a year must not stretch the axis over that year.
  const starts = rows.flatMap(({ spans }) => spans.find(({ tone }) => tone !== 'good')?.from ?? []);
  const from = [...known, ...starts].reduce((a, b) => Math.min(a, b));
  const lanes = Object.values(groups).flatMap((group) => lanesOf(group, rows));
  // Evidence of a single moment still needs an axis with some length.
  return { from: Math.min(from, to - 10_000), to, lanes, charts: snapshot.charts };
}

function findingRows(findings: readonly ListedFinding[], end: number): Row[] {
  const store = createSpanStore(FINDING_BUDGET_BYTES);
  for (const { check, finding, id } of findings) {
    const from = Date.parse(finding.from ?? '');
    const until = finding.to === null ? { to: end, open: true as const } : { to: Date.parse(finding.to) };
    const tone = finding.severity === 'fail' ? 'bad' : 'warn';
    const span: Span = { from, ...until, tone, label: finding.subject, detail: finding.summary, finding: id };
    store.add({ group: groups.findings, lane: check }, span);
  }
  return store.rows(() => end);
}

function lanesOf(group: string, all: readonly Row[]): Lane[] {
  const rows = all.filter((row) => row.group === group).sort((a, b) => a.row - b.row);
  const overlay = rows.filter(({ lane }) => lane === EVERY_LANE).flatMap(({ spans }) => spans);
  const names = [...new Set(rows.map(({ lane }) => lane))].filter((name) => name !== EVERY_LANE);
  // Findings stay in the order of the story.
  if (group === groups.run) names.sort((a, b) => Number(b === 'phases') - Number(a === 'phases'));
  else if (group !== groups.findings) names.sort(byName);
  return names.map((name) => {
    const own = rows.filter(({ lane }) => lane === name);
    const stacked = own.flatMap(({ spans, row }) => {
      if (group === groups.run || group === groups.findings || row > 0) return stack(spans);
      return [row === 0 ? [...spans, ...overlay].sort((a, b) => a.from - b.from) : spans];
    });
    return { group, name: printable(name), rows: stacked };
  });
}

/** Puts spans that overlap on rows of their own. Beyond `MAX_STACK` rows they share the last. */
function stack(spans: readonly Span[]): Span[][] {
  const rows: Span[][] = [];
  for (const span of spans) {
    const free = rows.find((row, index) => index === MAX_STACK - 1 || (row.at(-1)?.to ?? 0) <= span.from);
    if (free) free.push(span);
    else rows.push([span]);
  }
  return rows;
}
