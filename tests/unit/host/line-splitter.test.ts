import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cutMark, lineSplitter } from '../../../harness/host/line-splitter.js';

function split(text, maxLength, chunkSize) {
  const [splitter, bytes] = [lineSplitter(maxLength), Buffer.from(text)];
  const lines: string[] = [];
  for (let at = 0; at < bytes.length; at += chunkSize) lines.push(...splitter.push(bytes.subarray(at, at + chunkSize)));
  return [...lines, ...splitter.end()];
}

const line = fc.string({ unit: fc.constantFrom('a', ' ', '\r', 'é', '☃', '😀'), maxLength: 12 });
const chunkSize = fc.integer({ min: 1, max: 40 });

test('gives back the lines however the bytes are divided', () => {
  fc.assert(
    fc.property(fc.array(line), chunkSize, (lines, size) => {
      expect(split(lines.map((one) => `${one}\n`).join(''), 100, size)).toEqual(lines);
    }),
  );
});

test('cuts long lines at the same place however the bytes are divided', () => {
  fc.assert(
    fc.property(fc.array(line), chunkSize, (lines, size) => {
      expect(split(lines.join('\n'), 5, size)).toEqual(split(lines.join('\n'), 5, 10_000));
    }),
  );
});

test('marks a cut, and does not halve a character', () => {
  expect(split('abcd\nabcde\nabc😀\nend', 4, 3)).toEqual(['abcd', `abcd${cutMark}`, `abc${cutMark}`, 'end']);
});
