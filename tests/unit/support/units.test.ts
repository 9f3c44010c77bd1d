import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { UsageError } from '../../../harness/support/errors.js';
import {
  DAY,
  formatDuration,
  formatSize,
  GiB,
  HOUR,
  MiB,
  MINUTE,
  parseDuration,
  parseSize,
  TiB,
} from '../../../harness/support/units.js';

const holds = (property) => fc.assert(property, { seed: 1, numRuns: 200 });

describe('sizes', () => {
  test.each([
    ...['16GiB', '16Gi', '16G', '16 gib', ' 16384MiB '].map((text) => [text, 16 * GiB]),
    ['16 GB', 16e9],
    ['1.5T', 1.5 * TiB],
    ['500kB', 500_000],
  ])('%j is %d bytes', (text, bytes) => expect(parseSize(text)).toBe(bytes));

  test.each(['', 'GiB', '-1GiB', '1,5GiB', '1e3GiB', '16 gigs', '1GiB 2MiB', `${'9'.repeat(400)}G`])(
    '%j is refused',
    (text) => expect(() => parseSize(text)).toThrow(/is not a size/),
  );

  test('a bare number is ambiguous', () =>
    expect(() => parseSize('16')).toThrow('16 has no unit; write 16GiB or 16MiB'));

  test.each([
    [0, '0B'],
    [512 * MiB, '512MiB'],
    [16e9, '14.9GiB'],
    [GiB - 1, '1GiB'],
  ])('%d bytes are shown as %s', (bytes, text) => expect(formatSize(bytes)).toBe(text));

  test('what is shown reads back to within its rounding', () => {
    holds(
      fc.property(fc.integer({ min: 1024, max: 64 * TiB }), (bytes) => {
        expect(Math.abs(parseSize(formatSize(bytes)) - bytes)).toBeLessThanOrEqual(bytes * 0.05);
      }),
    );
  });
});

describe('durations', () => {
  test.each([
    ...['1h30m', '1h 30m', '90 minutes', '1.5H', '5400s'].map((text) => [text, 90 * MINUTE]),
    ['250ms', 250],
    ['1w2d', 9 * DAY],
    ['0s', 0],
  ])('%j is %d ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

  test.each(['', 'm', '-5m', '1h30', '1:30', '1,5h', '2 months', `${'9'.repeat(30)}d`])('%j is refused', (text) =>
    expect(() => parseDuration(text)).toThrow(/is not a duration/),
  );

  test('a bare number is ambiguous', () => expect(() => parseDuration('10')).toThrow('write 10s, 10m or 10h'));

  test.each([
    [4, '4ms'],
    [999.6, '1s'],
    [2500, '2.5s'],
    [59_600, '1m'],
    [602_000, '10m02s'],
    [47 * HOUR, '47h'],
    [51 * HOUR, '2d03h'],
  ])('%d ms are shown as %s', (ms, text) => expect(formatDuration(ms)).toBe(text));

  test('parts add up', () => {
    holds(
      fc.property(fc.nat(999), fc.nat(999), fc.nat(999), (hours, minutes, ms) => {
        expect(parseDuration(`${hours}h${minutes}m${ms}ms`)).toBe(hours * HOUR + minutes * MINUTE + ms);
      }),
    );
  });

  test('what is shown reads back to within its rounding', () => {
    holds(
      fc.property(fc.oneof(fc.nat(2 * MINUTE), fc.nat(20 * DAY)), (ms) => {
        expect(Math.abs(parseDuration(formatDuration(ms)) - ms)).toBeLessThanOrEqual(ms * 0.05);
      }),
    );
  });
});

test.each([parseSize, parseDuration])('%o gives a whole number or a usage error for any text', (parse) => {
  const pieces = fc.constantFrom('0', '9', '999999999', '.', ' ', '-', 'G', 'iB', 'm', 'd', 'e');
  holds(
    fc.property(fc.string({ unit: pieces }), (text) => {
      let outcome;
      try {
        outcome = parse(text);
      } catch (error) {
        outcome = error;
      }
      expect(outcome instanceof UsageError || (Number.isSafeInteger(outcome) && outcome >= 0)).toBe(true);
    }),
  );
});
