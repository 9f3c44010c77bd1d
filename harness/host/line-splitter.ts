import { StringDecoder } from 'node:string_decoder';

export interface LineSplitter {
  /** The lines that this chunk completes. */
  push(chunk: Buffer): string[];
  /** The last line, if no line feed ended it. */
  end(): string[];
}

export const cutMark = ' [cut]';

/** Splits UTF-8 at line feeds. A line of more than `maxLength` characters loses the rest and ends in `cutMark`. */
export function lineSplitter(maxLength: number): LineSplitter {
  const decoder = new StringDecoder('utf8');
  let pending = '';
  const bounded = (line: string): string =>
    line.length > maxLength ? line.slice(0, maxLength).replace(/[\ud800-\udbff]$/, '') + cutMark : line;
  return {
    push(chunk) {
      const pieces = decoder.write(chunk).split('\n');
      pieces[0] = pending.length > maxLength ? pending : pending + pieces[0];
      pending = pieces.pop() ?? '';
      return pieces.map(bounded);
    },
    end() {
      const last = pending + decoder.end();
      return last ? [bounded(last)] : [];
    },
  };
}
