import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readJunit } from '../../../harness/results/junit-reader.js';
import { folderWith } from './folder.js';

function read(xml) {
  const cases = [];
  const startedAt = readJunit(`${folderWith({ 'a.xml': xml })}/a.xml`, (each) => cases.push(each));
  return { cases, startedAt };
}
const oneCase = (inside, attributes = '') =>
  read(`<testsuite><testcase name="t" ${attributes}>${inside}</testcase></testsuite>`).cases[0];

test.each([
  ['', 'passed'],
  ['<system-out><failure/></system-out>', 'passed'],
  ['<failure/>', 'failed'],
  ['<error/>', 'failed'],
  ['<skipped/>', 'skipped'],
  ['<skipped/><failure/>', 'failed'],
  ['<error/><skipped/>', 'failed'],
  ['<flakyFailure/>', 'flaked'],
  ['<flakyError/>', 'flaked'],
  ['<rerunFailure/>', 'flaked'],
  ['<failure/><rerunFailure/><rerunError/>', 'failed'],
])('a case that holds "%s" %s', (inside, outcome) => {
  expect(oneCase(inside).outcome).toBe(outcome);
});

test('a case whose status says that it did not run is no pass', () => {
  expect(['notrun', 'disabled', 'run'].map((status) => oneCase('', `status="${status}"`).outcome)).toEqual([
    'skipped',
    'skipped',
    'passed',
  ]);
});

test('a case belongs to its nearest suite, whatever the headers count', () => {
  const { cases } = read(`<testsuites name="all"><testsuite name="outer" tests="9" failures="9">
    <testsuite name="inner"><testcase name="a" classname="k"/></testsuite><testcase name="b"/></testsuite><testcase name="c"/></testsuites>`);
  expect(cases.map(({ suite, classname, name, outcome }) => [suite, classname, name, outcome].join())).toEqual([
    'inner,k,a,passed',
    'outer,,b,passed',
    ',,c,passed',
  ]);
});

test('the message is the attribute, or the body where that says nothing', () => {
  expect(oneCase('<failure message="a &lt; b">trace</failure>').message).toBe('a < b');
  expect(
    oneCase('<failure message="Failed">x_test.go:3: <![CDATA[no]]></failure><system-out>noise</system-out>').message,
  ).toBe('x_test.go:3: no');
});

test('colour codes do not hide a failure', () => {
  expect(oneCase('<failure>\u001b[31m &#27;[0m</failure>').outcome).toBe('failed');
});

test('a name that straddles two reads stays whole', () => {
  const name = '€'.repeat(30_000);
  expect(read(`\ufeff<testsuite><testcase name="${name}"/></testsuite>`).cases[0].name).toBe(name);
});

test.each([
  ['2026-03-01T02:00:00', '2026-03-01T02:00:00Z'],
  ['2026-03-01 03:00:00.123456789+01:00', '2026-03-01T02:00:00.123Z'],
  ['2026-03-01T02:00:00 UTC', '2026-03-01T02:00:00Z'],
  ['01/03/2026 02:00', undefined],
  ['0001-01-01T00:00:00', undefined],
])('the timestamp %s', (written, meant) => {
  expect(read(`<testsuite timestamp="${written}"/>`).startedAt).toBe(meant && Date.parse(meant));
});

test.each([
  ['cut off', '<testsuite>\n<testcase name="a"/>\n<testcase name="b">\n</testcase>', /XML at line 4: unclosed tag/],
  ['followed by a stray case', '<testsuite/><testcase name="a"/>', /only one root/],
  ['empty', '', /malformed XML/],
  ['another kind of XML', '<project><testcase name="a"/></project>', /root element is <project>/],
  [
    'built on a DTD',
    '<!DOCTYPE x [<!ENTITY e "text">]><testsuite><testcase name="&e;"/></testsuite>',
    /undefined entity/,
  ],
])('a file that is %s is refused', (_, xml, reason) => {
  expect(() => read(xml)).toThrow(reason);
});

test('the shortcut for plain cases reads what the parser alone reads', () => {
  const whole = [
    '<testcase name="a" classname="k" time="1"/>',
    '<testcase classname="k" name="b>" ></testcase>',
    '<testcase name="c &amp; d"/>',
    '<testcase classname="j" name="e">\n <skipped message="m"></skipped>\n</testcase>',
    '<testcase name="f"><skipped /></testcase>',
    '\r\n',
    ' ',
    'text',
  ];
  const wrappers = [
    ['', ''],
    ['<!--', '-->'],
    ['<![CDATA[<b>', ']]>'],
    ['<?pi ', '?>'],
    ['<testsuite name="inner">', '</testsuite>'],
    ['<testcase name="outer"><failure>', '</failure></testcase>'],
    ['<open>', ''],
  ];
  const part = fc.tuple(fc.constantFrom(...wrappers), fc.array(fc.constantFrom(...whole), { maxLength: 4 }));
  const result = (xml) => {
    try {
      return read(xml).cases.map(({ suite, classname, name, outcome }) => [suite, classname, name, outcome]);
    } catch (error) {
      return error.message;
    }
  };
  const property = fc.property(fc.array(part, { maxLength: 4 }), (parts) => {
    const xml = `<testsuite name="s">${parts.map(([[open, close], inside]) => open + inside.join('') + close).join('')}</testsuite>`;
    // A second space means nothing in XML, but the shortcut does not know it.
    expect(result(xml)).toEqual(result(xml.replaceAll('<testcase ', '<testcase  ')));
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});
