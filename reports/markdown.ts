import { printable } from '../harness/support/text.js';

/** Text that Markdown shows as it is, on one line, also inside a table. */
export function mdText(text: string): string {
  return (
    printable(text)
      .replace(/\s+/g, ' ')
      .replace(/[\\`*_[\]<>|&~$#!]/g, '\\$&')
      // GitHub would turn these into a link, a mention or an emoji, even when they are escaped.
      .replace(/:(?=\/\/|[\w+\\-]+:)(?<!\d:)|@|www(?=\.)/gi, '$&\u2060')
  );
}

/** A block whose fence is longer than any run of backticks in it. */
export function mdBlock(text: string, language = 'text'): string {
  const shown = printable(text);
  const longest = (shown.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${shown}\n${fence}`;
}

/** A table of text whose first row is its header. */
export function mdTable([header = [], ...rows]: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string => `| ${cells.map(mdText).join(' | ')} |`;
  return [line(header), line(header.map(() => '---')), ...rows.map(line)].join('\n');
}
