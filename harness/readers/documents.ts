import { CORE_SCHEMA, load } from 'js-yaml';
import { messageOf } from '../support/errors.js';
import { parseJson } from './json.js';
import { inputLimits, LimitError } from './limits.js';

/** Called with each document of a file. Afterwards a reader throws if any part of the file could not be read. */
type Each = (document: unknown) => void;

/** What is pasted along with a command's output: the prompt and the command, or a Markdown fence. */
export const prompt = new RegExp(
  [
    /^(?:\S.{0,80}?)??[$#%>❯] +(?:sudo|oc|kubectl|k|cat|journalctl|etcdctl) .*/,
    /^(?:[$%➜❯]|oc|kubectl) .*/,
    /^\[\S{1,80}@.{0,200}\][$#].*/,
    /^\S{1,80}[$#%] *$/,
    /^```.*/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

/** JSON values one after another. Of one that is cut off, the complete part is read. */
export function readJsonDocuments(source: string, each: Each): void {
  const opening = /^[ \t]*(?:\{|\[(?=\s*[{\]]))/gm;
  let problem: string | undefined;
  for (let found = opening.exec(source); found; found = opening.exec(source)) {
    const { end, closers } = scanValue(source, found.index);
    const document = parseJson(source.slice(found.index, end) + closers);
    if (document === undefined) problem ??= `the JSON from line ${lineAt(source, found.index)} is not valid`;
    else each(document);
    if (closers !== '') throw new Error(problem ?? 'it is cut off; the complete part was read');
    opening.lastIndex = end;
  }
  if (problem !== undefined) throw new Error(problem);
}

/** Where a value ends; or, if it never does, where its last complete member ends and what would close it there. */
function scanValue(source: string, start: number): { end: number; closers: string } {
  const token = /["{}[\],]/g;
  let closers = '';
  let whole = { end: start, closers: '?' };
  token.lastIndex = start;
  for (let found = token.exec(source); found; found = token.exec(source)) {
    const [mark] = found;
    if (mark === '"') token.lastIndex = endOfString(source, found.index);
    else if (mark === ',') whole = { end: found.index, closers };
    else if (mark === '{' || mark === '[') closers = (mark === '{' ? '}' : ']') + closers;
    else whole = { end: token.lastIndex, closers: (closers = closers.slice(1)) };
    if (closers === '') break;
    if (closers.length > inputLimits.documentDepth)
      throw new LimitError('it is nested too deeply', inputLimits.documentDepth);
  }
  return whole;
}

function endOfString(source: string, opening: number): number {
  for (let end = source.indexOf('"', opening + 1); end >= 0; end = source.indexOf('"', end + 1)) {
    let slashes = 0;
    while (source[end - 1 - slashes] === '\\') slashes += 1;
    if (slashes % 2 === 0) return end + 1;
  }
  return source.length;
}

function lineAt(source: string, position: number): number {
  return source.slice(0, position).split('\n').length;
}

const yamlBreak = new RegExp(`^---.*|${prompt.source}`, 'gm');
const yamlOptions = { schema: CORE_SCHEMA, json: true, maxDepth: inputLimits.documentDepth };

/** YAML documents, each on its own so that a broken one costs no other. Of one that is cut off, the rest is read. */
export function readYamlDocuments(source: string, each: Each): void {
  let problem: string | undefined;
  let start = 0;
  for (const { index, 0: separator } of [...source.matchAll(yamlBreak), { index: source.length, 0: '' }]) {
    const document = source.slice(start, index);
    try {
      each(load(document, yamlOptions));
    } catch (error) {
      const salvaged = index === source.length && salvage(document, each);
      const why = messageOf(error)
        .split('\n', 1)[0]
        ?.replace(/ \(\d+:\d+\)$/, '');
      const line = (): number => lineAt(source, start) + ((error as { mark?: { line: number } }).mark?.line ?? 0);
      problem ??= salvaged ? 'it is cut off; the complete part was read' : `line ${line()}: ${why}`;
    }
    start = index + separator.length;
  }
  if (problem !== undefined) throw new Error(problem);
}

/** The cut is in the last line, or in a quoted message that began some lines before. */
function salvage(document: string, each: Each): boolean {
  const body = document.trimEnd();
  const lastQuote = Math.max(body.lastIndexOf(": '"), body.lastIndexOf(': "'));
  for (const cut of [body.length, lastQuote]) {
    const end = body.lastIndexOf('\n', cut);
    if (end <= 0) continue;
    try {
      each(load(body.slice(0, end), yamlOptions));
      return true;
    } catch {
      continue;
    }
  }
  return false;
}
