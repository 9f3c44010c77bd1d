import { closeSync, openSync, readSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { SaxesParser } from 'saxes';
import type { Attempt } from '../../reports/flakes/own-runs.js';
import type { Outcome } from '../../reports/flakes/results.js';
import { writeAroundPlainCases } from './plain-cases.js';

type Attributes = Readonly<Record<string, string | undefined>>;
type Case = { -readonly [Key in keyof Attempt]: Attempt[Key] };

/** What a child of `<testcase>` says. A rerun with no `<failure>` beside it was followed by a pass. */
const childOutcomes = new Map<string, Outcome>([
  ['failure', 'failed'],
  ['error', 'failed'],
  ...['flakyFailure', 'flakyError', 'rerunFailure', 'rerunError'].map((name) => [name, 'flaked'] as const),
  ['skipped', 'skipped'],
]);

/** A case with several results has the strongest. */
const strength: readonly Outcome[] = ['passed', 'skipped', 'flaked', 'failed'];

/** GoogleTest and CTest say so in an attribute, with no child. */
const notRun = /^(notrun|disabled|skipped|pending)$/;

/** Colour codes in a test's output. They come mostly with failures, so refusing them would hide failures. */
const forgivable = /disallowed character\.$|malformed character entity/;

const textEvents = ['text', 'cdata'] as const;
const MAX_MESSAGE = 2000;

/**
 * Streams the cases of any tool's JUnit file, and gives its earliest timestamp. It throws if the file turns out to
 * be malformed, so what `onCase` was given counts only afterwards. Counts in headers are ignored, and so is a DTD.
 */
export function readJunit(file: string, onCase: (attempt: Attempt) => void): number | undefined {
  const parser = new SaxesParser();
  const suites: string[] = [];
  let startedAt: number | undefined;
  let depth = 0;
  let current: Case | undefined;
  let caseDepth = 0;
  let tagEnd = 0;
  let quoting = false;

  function newCase(classname: string, name: string, skipped: boolean): Case {
    return { suite: suites.at(-1) ?? '', classname, name, outcome: skipped ? 'skipped' : 'passed', message: undefined };
  }

  function quote(text: string): void {
    if (current && (current.message?.length ?? 0) < MAX_MESSAGE) current.message += text.slice(0, MAX_MESSAGE);
  }

  function openChild(attempt: Case, name: string, { message = '' }: Attributes): void {
    const outcome = childOutcomes.get(name);
    if (outcome === undefined || strength.indexOf(outcome) <= strength.indexOf(attempt.outcome)) return;
    attempt.outcome = outcome;
    if (outcome === 'skipped') return;
    // Go's converters put only the word in the attribute, and the reason in the body.
    quoting = /^(failed)?$/i.test(message);
    attempt.message = quoting ? '' : message;
    // With no handler the parser skips text, which is most of a file with captured output.
    if (quoting) for (const event of textEvents) parser.on(event, quote);
  }

  parser.on('opentag', ({ name, attributes }: { name: string; attributes: Attributes }) => {
    depth += 1;
    tagEnd = parser.position;
    if (depth === 1 && name !== 'testsuites' && name !== 'testsuite') {
      throw new Error(`not a JUnit report: its root element is <${name}>`);
    }
    if (current) {
      if (depth === caseDepth + 1) openChild(current, name, attributes);
    } else if (name === 'testcase') {
      const { classname = '', name: caseName = '', status } = attributes;
      current = newCase(classname, caseName, status !== undefined && notRun.test(status));
      caseDepth = depth;
    } else if (name === 'testsuite' || name === 'testsuites') {
      if (name === 'testsuite') suites.push(attributes.name ?? '');
      const at = parseTimestamp(attributes.timestamp ?? '');
      if (at > 0) startedAt = Math.min(at, startedAt ?? at);
    }
  });

  parser.on('closetag', (tag) => {
    if (quoting && depth === caseDepth + 1) {
      quoting = false;
      for (const event of textEvents) parser.off(event);
    } else if (current && depth === caseDepth) {
      onCase(current);
      current = undefined;
    } else if (!current && tag.name === 'testsuite') suites.pop();
    depth -= 1;
    tagEnd = parser.position;
  });

  parser.on('error', (error) => {
    if (forgivable.test(error.message)) return;
    throw new Error(`malformed XML at line ${parser.line}: ${error.message.replace(/^[\d:]+ |\.$/g, '')}`);
  });

  writeAroundPlainCases(parser, chunksOf(file), {
    roomForCaseAt: () => (depth > 0 && !current ? tagEnd : undefined),
    onPlainCase: (classname, name, skipped) => onCase(newCase(classname, name, skipped)),
  });
  parser.close();
  return startedAt;
}

const buffer = Buffer.alloc(64 * 1024);

/** A stream would leave the parser idle between reads. */
function* chunksOf(file: string): Generator<string> {
  const descriptor = openSync(file, 'r');
  const decoder = new StringDecoder();
  try {
    for (let size; (size = readSync(descriptor, buffer)) > 0;) yield decoder.write(buffer.subarray(0, size));
  } finally {
    closeSync(descriptor);
  }
}

/** ISO 8601 alone, since other spellings are ambiguous. Without a zone it is read as UTC, on every machine alike. */
function parseTimestamp(text: string): number {
  const [, time, zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d[T ][\d:.]+) ?(?:UTC|GMT|(Z|[+-]\d\d:?\d\d))?$/.exec(text.trim()) ?? [];
  return time === undefined ? NaN : Date.parse(time.replace(' ', 'T') + zone);
}
