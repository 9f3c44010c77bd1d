import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clip, gist, plural, printable, shellLine, table } from '../../../harness/support/text.js';

test('printable drops colours, marks other controls and keeps the text', () => {
  expect(printable('\u001b[31mé\u001b[0m\t日本\r\nok\rno\u202e\u0007')).toBe('é\t日本\nok\ufffdno\ufffd\ufffd');
});

test('printable leaves nothing that a terminal obeys', () => {
  const unit = fc.constantFrom('\u001b', '\u009b', '[', ']', '0', 'm', ';', '\u0007', '\r', '\n', '\u007f', 'a');
  const property = fc.property(fc.string({ unit }), (text) => {
    expect(printable(text).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  });
  fc.assert(property, { seed: 1 });
});

test('plural counts', () => {
  expect([plural(0, 'node'), plural(1, 'node'), plural(2, 'retry', 'retries')]).toEqual([
    '0 nodes',
    '1 node',
    '2 retries',
  ]);
});

test('table aligns what is seen, and keeps each row on one line', () => {
  const rows = [['NAME', 'STATE'], ['\u001b[1mmaster-0\u001b[0m', 'not\nready'], ['w']];
  expect(table(rows)).toBe('NAME      STATE\nmaster-0  not ready\nw');
});

test('a shell splits shellLine back into the same words', () => {
  const unit = fc.constantFrom(...'a=\'"\\ \n$`*~#;&|(){}!é');
  const words = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 200 });
  const output = execFileSync('sh', ['-c', shellLine(['printf', '%s\\0', ...words])], { encoding: 'utf8' });
  expect(output.split('\0').slice(0, -1)).toEqual(words);
});

test('shellLine quotes only what needs it, and a command that looks like an assignment', () => {
  expect(shellLine(['a=b', '--to=c:d/e', 'f g'])).toBe("'a=b' --to=c:d/e 'f g'");
});

test('clip keeps both ends, and whole characters', () => {
  expect([clip('short', 5), clip('the start and the end', 9), clip('😀😀😀😀', 7)]).toEqual([
    'short',
    'the … end',
    '😀…😀',
  ]);
});

test.each([
  ['expected 1\nreceived 2', 'expected 1'],
  ['on a, exit 1: kubectl wait\n  error: timed out\n  at /my suite.ts:3', 'error: timed out'],
  ['on a, exit 1: kubeadm init\n  error execution phase wait\n  To see the stack trace', 'error execution phase wait'],
  ['on a, exit 2: ls x\n  ls: no such file\n  at /suite.ts:3', 'ls: no such file'],
  ['on a, exit 1: false', 'on a, exit 1: false'],
])('the gist of %j is its error', (message, line) => expect(gist(message)).toBe(line));

test("printable drops systemd's colours, and keeps text that only looks like one", () => {
  expect(printable('\x1b[0;1;38:5:185mred\n[1:30m left]')).toBe('red\n[1:30m left]');
});
