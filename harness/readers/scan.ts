import { KiB } from '../support/units.js';
import { inputLimits, requireSize } from './limits.js';
import { findNeedles } from './signals.js';
import type { TextReader } from './text.js';

const lineFeed = 0x0a;
const escape = 0x1b;
/** The first block is always read line by line, and is small so that a folder of many logs stays quick. */
const firstBlockBytes = 32 * KiB;
const blockBytes = 120 * KiB;
/** A message of many lines can stand at either end of a block. */
const linesTried = 20;

/**
 * Feeds a file to a reader. Nearly all of a large log means nothing, so a block of timed lines is searched as bytes,
 * and only the lines that hold a needle, and its first and last, are decoded.
 */
export async function scanText(bytes: AsyncIterable<Buffer>, reader: TextReader): Promise<void> {
  let lines = 0;

  function readAll(block: Buffer): void {
    for (let start = 0; start < block.length;) {
      const end = endOfLine(block, start);
      lines += 1;
      // In the capture of a terminal, a carriage return alone also begins a new line.
      for (const line of block.toString('utf8', start, end).split('\r')) reader.line(line, lines);
      start = end + 1;
    }
  }

  function search(block: Buffer): void {
    let start = 0;
    let end = -1;
    const nextLine = (): void => {
      start = end + 1;
      end = endOfLine(block, start);
      lines += 1;
    };
    findNeedles(block, (position) => {
      if (position <= end) return;
      while (end < position) nextLine();
      reader.line(block.toString('utf8', start, end), lines);
    });
    while (end < block.length - 1) nextLine();
    for (
      let tried = 0;
      tried < linesTried && start > 0 && !reader.glance(block.toString('utf8', start, end));
      tried += 1
    ) {
      end = start - 1;
      start = end > 0 ? block.lastIndexOf(lineFeed, end - 1) + 1 : 0;
    }
  }

  function isTimedLog(block: Buffer): boolean {
    for (let start = 0, tried = 0; tried < linesTried && start < block.length; tried += 1) {
      const end = endOfLine(block, start);
      if (reader.glance(block.toString('utf8', start, end))) return true;
      start = end + 1;
    }
    return false;
  }

  try {
    for await (const block of blocksOf(bytes)) {
      // A colour code can stand in the middle of a needle.
      if (lines === 0 || reader.needsEveryLine() || block.includes(escape) || !isTimedLog(block)) readAll(block);
      else search(block);
    }
  } finally {
    reader.end();
  }
}

function endOfLine(block: Buffer, start: number): number {
  const end = block.indexOf(lineFeed, start);
  return end < 0 ? block.length : end;
}

/** Whole lines, cut at the same places however the bytes arrive, so that a file reads alike in and out of an archive. */
async function* blocksOf(bytes: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let held: Buffer = Buffer.alloc(0);
  let wanted = firstBlockBytes;
  try {
    for await (const chunk of bytes) {
      held = Buffer.concat([held, chunk]);
      for (let end = held.indexOf(lineFeed, wanted); end >= 0; end = held.indexOf(lineFeed, wanted)) {
        yield held.subarray(0, end + 1);
        held = held.subarray(end + 1);
        wanted = blockBytes;
      }
      const open = held.length - held.lastIndexOf(lineFeed) - 1;
      if (open > inputLimits.lineBytes) held = held.subarray(0, -open);
      requireSize('a line', open, inputLimits.lineBytes);
    }
  } finally {
    // What came before a break in the stream still counts.
    if (held.length > 0) yield held;
  }
}
