import type * as d3 from 'd3';
import { formatDuration } from '../../harness/support/units.js';
import type { Lane, Span, Tone } from '../timeline/view.js';
import { element } from './dom.js';

export type TimeScale = d3.ScaleTime<number, number>;

export interface LaneView {
  readonly lane: Lane;
  readonly root: HTMLElement;
  readonly rows: readonly HTMLElement[];
  /** The spans of all its rows, by their start. */
  readonly spans: readonly Span[];
}

const signs: Partial<Record<Tone, string>> = { bad: '✕ ', warn: '! ', fault: '◆ ', planned: '↓ ' };
const MIN_WIDTH = 3;

export function createLane(lane: Lane): LaneView {
  const rows = lane.rows.map(() => element('div', 'row'));
  const label = element('div', 'name', lane.name);
  label.title = lane.name;
  const root = element('div', 'lane', label, element('div', 'plot', ...rows));
  root.tabIndex = -1;
  root.role = 'group';
  root.ariaLabel = `${lane.group}: ${lane.name}`;
  return { lane, root, rows, spans: lane.rows.flat().sort((a, b) => a.from - b.from) };
}

export function isTrouble({ tone }: Span): boolean {
  return tone === 'bad' || tone === 'warn' || tone === 'fault';
}

export function drawLane({ lane, rows }: LaneView, x: TimeScale, selected: Span | undefined): void {
  const [, width = 0] = x.range();
  lane.rows.forEach((spans, index) => {
    const marks: { span: Span; left: number; right: number }[] = [];
    const latest = new Map<Tone, (typeof marks)[number]>();
    for (const span of spans) {
      const [start, end] = [x(span.from), x(span.to)];
      if (end < 0 || start > width) continue;
      const left = Math.min(Math.max(0, start), width - MIN_WIDTH);
      const right = Math.min(width, Math.max(end, left + MIN_WIDTH));
      const before = latest.get(span.tone);
      // Slivers that touch are drawn as one, which keeps a three-day run to a few thousand elements.
      if (before && left <= before.right && end - start < MIN_WIDTH && span !== selected && before.span !== selected) {
        before.right = Math.max(before.right, right);
        continue;
      }
      const mark = { span, left, right };
      marks.push(mark);
      latest.set(span.tone, mark);
    }
    const drawn = marks.map(({ span, left, right }) => {
      const mark = element('div', `mark ${span.tone}`, faceOf(span, Math.min(right, x(span.to)) - left));
      mark.classList.toggle('selected', span === selected);
      mark.classList.toggle('finding-mark', span.finding !== undefined);
      mark.style.cssText = `left:${left}px;width:${right - left}px`;
      return mark;
    });
    rows[index]?.replaceChildren(...drawn);
  });
}

/** The spans of a row at a position: trouble first, and plain health only when there is nothing else. */
export function spansAt(row: readonly Span[], x: TimeScale, position: number): Span[] {
  const near = row.filter(({ from, to }) => x(from) - MIN_WIDTH <= position && position <= x(to) + MIN_WIDTH);
  const notable = near.filter(({ tone }) => tone !== 'good');
  return (notable.length > 0 ? notable : near).sort((a, b) => Number(isTrouble(b)) - Number(isTrouble(a)));
}

export function timeOfDay(at: number): string {
  return new Date(at).toISOString().slice(5, 19).replace('T', ' ');
}

function labelOf({ tone, label, count }: Span): string {
  return `${signs[tone] ?? ''}${label}${count ? ` and ${count - 1} more` : ''}`;
}

/** What fits on a bar: its label, or its sign alone. */
function faceOf(span: Span, width: number): HTMLElement | string {
  if (['good', 'note', 'gap', 'filled'].includes(span.tone) || width < 11) return '';
  return width < 38 ? element('div', 'sign', signs[span.tone] ?? '') : element('span', '', labelOf(span));
}

export function describeSpan(span: Span): HTMLElement {
  const { from, to, open, count, detail } = span;
  const length = `${count ? 'spread over' : 'for'} ${formatDuration(to - from)}${open ? ', to the end of the evidence' : ''}`;
  return element(
    'div',
    'described',
    element('strong', '', labelOf(span)),
    element('div', 'muted', `${timeOfDay(from)} UTC, ${length}`),
    element('div', 'detail', detail ?? ''),
  );
}
