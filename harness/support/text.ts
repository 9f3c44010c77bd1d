import { stripVTControlCharacters } from 'node:util';

/** Text from a cluster or a user, with nothing left in it that a terminal would obey. Keeps tabs and line feeds. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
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
