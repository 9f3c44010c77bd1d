import { stripVTControlCharacters } from 'node:util';
import { hasDay } from '../history/clock.js';
import type { Millis } from '../history/observation.js';
import type { Sink } from './collector.js';
import { createDescribeReader } from './describe.js';
import { prompt } from './documents.js';
import { eventLineObservations } from './intervals.js';
import { kindsOf, parseRecord, type LogRecord } from './log-format.js';
import { createLogParser, type LinePattern } from './log-line.js';
import { clip } from './signals.js';
import { readRow } from './tables.js';
import { fullTime, parseFullTime } from './times.js';

const journalHeader = new RegExp(String.raw`^-- (?:Logs|Journal) begins? at \w+ (${fullTime})`);
/** No row of a table and no field of a description is longer. */
const longestRow = 4000;

/** Reads the lines of one text file, whichever of logs, tables and descriptions it mixes. */
export interface TextReader {
  line(text: string, number: number): void;
  /** Notes the time and the program of a line that says nothing else. It tells whether the line has a time. */
  glance(text: string): boolean;
  /** A line can matter without holding any of the known needles. */
  readonly needsEveryLine: () => boolean;
  end(): void;
}

export function createTextReader(sink: Sink, rules: readonly LinePattern[], ownNode: string | undefined): TextReader {
  const { source } = sink;
  const parse = createLogParser(rules);
  const described = createDescribeReader(sink);
  /** Lines without a time of their own, such as the rest of a long message, take the last one. */
  let lastAt: Millis = 0;
  /** `kubectl drain` names its node once, at the top. */
  let cordoned: string | undefined;
  let intervals = false;

  function timeOf({ at }: LogRecord): Millis {
    if (at !== undefined && (hasDay(at) || !hasDay(lastAt))) sink.covers((lastAt = at));
    return lastAt;
  }

  /** Whether the line was a row of a table or part of a description. */
  function readPasted(text: string, number: number): boolean {
    const origin = { source, line: number, text: clip(text.trim()) };
    const begins = journalHeader.exec(text)?.[1];
    if (begins !== undefined) sink.near(parseFullTime(begins));
    cordoned = /^node[/ ]"?([\w.-]+)"? (?:already )?cordoned/.exec(text)?.[1] ?? cordoned;
    const start = text.slice(0, longestRow).replace(/^(?:> ?|\* )/, '');
    const context = described.context(origin);
    const row = readRow(start, context);
    if (!row) return described.read(start, origin);
    sink.holds(row.holds);
    sink.covers(context.now);
    sink.add(...row.observations);
    return true;
  }

  function line(raw: string, number: number): void {
    const text = (raw.includes('\x1b') ? stripVTControlCharacters(raw) : raw)
      .replaceAll('\0', '')
      // Text that was copied from a web page has no-break spaces.
      .replaceAll('\u00a0', ' ')
      .replace(/^\ufeff/, '')
      .trimEnd();
    if (text === '') return;
    const record = parseRecord(text, sink.calendar);
    const timed = record.at !== undefined;
    // A command can hold the very words that it searches for.
    if (!timed && prompt.test(text.slice(0, longestRow))) return described.flush();
    const at = timeOf(record);
    const origin = { source, line: number, text };
    const node = record.node ?? cordoned ?? ownNode;
    const found = parse({ at, node, unit: record.unit ?? '', message: record.message, origin });
    const events = eventLineObservations(record, origin);
    if (events) sink.holds('intervals');
    intervals ||= events !== undefined;
    const pasted = !timed && readPasted(text, number);
    sink.add(...(events ?? []), ...(events || pasted ? found.filter(({ kind }) => kind === 'rule-match') : found));
    if (number <= 500) sink.holds(...kindsOf(record));
    if (timed || found.length > 0 || rules.length > 0) sink.holds('log');
  }

  return {
    line,
    glance(text) {
      const record = parseRecord(text, sink.calendar);
      timeOf(record);
      sink.holds(...kindsOf(record));
      return record.at !== undefined;
    },
    needsEveryLine: () => intervals || rules.length > 0,
    end: () => described.flush(),
  };
}
