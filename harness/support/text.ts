import { stripVTControlCharacters } from 'node:util';

/** Text from a cluster or a user, with nothing left in it that a terminal would obey. Keeps tabs and line feeds. */
export function printable(text: string): string {
  // systemd separates the parts of a colour with colons, which Node does not know.
  // eslint-disable-next-line no-control-regex
  return stripVTControlCharacters(text.replace(/\x1b\[[\d;]*:[\d:;]*m/g, ''))
    .replace(/\r\n/g, '\n')
    .replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

/** `1 node`, `2 nodes`. */
export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : many}`;
}

/** Rows as aligned columns, the first row being the header. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell).replace(/\s+/g, ' ')));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** An argument list as one line that a POSIX shell splits into the same list. */
export function shellLine(argv: readonly string[]): string {
  return argv
    .map((word, index) => {
      const plain = /^[\w@%+=:,./-]+$/.test(word) && !(index === 0 && word.includes('='));
      return plain ? word : `'${word.replaceAll("'", `'\\''`)}'`;
    })
    .join(' ');
}

/** At most `length` characters. The middle goes, since an error that wraps others ends with the cause. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = Math.ceil((length - 1) / 2);
  const [start, end] = [text.slice(0, head), text.slice(text.length - (length - 1 - head))];
  return `${start.replace(/\p{Cs}$/u, '')}…${end.replace(/^\p{Cs}/u, '')}`;
}

export function firstLine(text: string): string {
  return text.trim().split('\n', 1)[0] ?? '';
}

/** One line for an error. That of a failed command begins with the command, and has what the command said below it. */
export function gist(message: string): string {
  const [first = '', ...rest] = message.trim().split('\n');
  if (!/\bon \S+, exit \d+/.test(first)) return first;
  const said = rest.map((line) => line.trim()).filter((line) => line !== '' && !/^at \S.*:\d+$/.test(line));
  return said.findLast((line) => /^(?:error|fatal)\b/i.test(line)) ?? said.at(-1) ?? first;
}

/** `2026-01-02 03:04:05`, in UTC. */
export function dateTime(when: number | string): string {
  return new Date(when).toISOString().slice(0, 19).replace('T', ' ');
}

/** Orders names as people do: `master-2` before `master-10`. */
export const byName = new Intl.Collator('en', { numeric: true }).compare;
