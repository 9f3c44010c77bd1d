import { appendFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createHistory, readHistory } from '../../../harness/history/jsonl.js';
import { createEvidence } from '../../../harness/monitor/evidence.js';
import { createRecorder } from '../../../harness/monitor/recorder.js';
import { objectObservations } from '../../../harness/readers/objects.js';
import { writeResults } from '../../../harness/run/run-directory.js';
import { failedRun, runRecord } from '../reports/samples.js';
import { tempFolder } from './helpers.js';

const read = (...parts) => readFileSync(path.join(...parts), 'utf8');

async function observationsIn(file) {
  const observations = [];
  await readHistory(file, (each) => observations.push(each));
  return observations;
}

describe('a history', () => {
  const observations = [
    { kind: 'api-probe', at: 1, ok: true, tookMs: 3 },
    { kind: 'api-probe', at: 2, ok: false, tookMs: 5, error: 'two\nlines, \u2028 and é' },
  ];

  function written(tail = '', all = observations) {
    const file = path.join(tempFolder(), 'history.jsonl');
    const history = createHistory(file);
    for (const each of all) history.append(each);
    history.close();
    appendFileSync(file, tail);
    return file;
  }

  test.each(['', '{"kind":"api-pr', '\0\0\0'])('is read back without a torn last line: %j', async (tail) => {
    expect(await observationsIn(written(tail))).toEqual(observations);
  });

  const metadata = { namespace: 'shop', name: 'cart', uid: 'u' };
  const event = { kind: 'Event', metadata, involvedObject: { kind: 'Pod', ...metadata }, reason: 'Started' };

  test.each(['Pod', 'Event', 'PodDisruptionBudget', 'Deployment', 'StatefulSet', 'DaemonSet'])(
    "does not repeat a %s's fields in its origin, and is read back whole",
    async (kind) => {
      const seen = objectObservations({ ...event, kind, message: 'Started' }, { at: 1 });
      const file = written('', seen);
      expect([seen.length, read(file).includes('origin')]).toEqual([1, false]);
      expect(await observationsIn(file)).toEqual(seen);
    },
  );

  test('keeps an origin that the fields do not give', async () => {
    const seen = [
      ...objectObservations({ ...event, message: 'long '.repeat(1000) }, { at: 1 }),
      ...objectObservations({ kind: 'Pod', metadata }, { at: 2, source: 'pods.json' }),
    ];
    expect(await observationsIn(written('', seen))).toEqual(seen);
  });

  test('with a broken line before its last is refused', async () => {
    await expect(observationsIn(written('{"kind\n{}\n'))).rejects.toThrow('history.jsonl:4: not a line');
  });

  test.each([
    ['{"format":"virtsoak-history","version":2}\n', 'needs a newer virtsoak'],
    ['{"level":"info"}\n', 'not a virtsoak history'],
  ])('that starts with %j is refused', async (text, message) => {
    const file = written();
    writeFileSync(file, text);
    await expect(observationsIn(file)).rejects.toThrow(message);
  });

  test('is never written over', () => {
    expect(() => createHistory(written())).toThrow('EEXIST');
  });
});

describe('evidence', () => {
  test('loses every copy of each secret, read as plain text', () => {
    const dir = tempFolder();
    const evidence = createEvidence(dir);
    evidence.redactor.conceal('abc.123');
    evidence.redactor.conceal('p$&ss');
    evidence.write('node/state.txt', 'abc.123 abcx123 p$&ss abc.123');
    expect(read(dir, 'evidence/node/state.txt')).toBe('[redacted] abcx123 [redacted] [redacted]');
  });

  test('is readable by its owner alone', async () => {
    const dir = tempFolder();
    const evidence = createEvidence(dir);
    evidence.write('node/state.txt', 'a');
    evidence.append('node/journal.log', ['a']);
    await evidence.copy('suite/a.txt', Readable.from(Buffer.from('a')));
    const names = ['', ...readdirSync(path.join(dir, 'evidence'), { recursive: true })];
    expect(names.map((name) => statSync(path.join(dir, 'evidence', name)).mode & 0o077)).toEqual([0, 0, 0, 0, 0, 0]);
  });

  test('gives the place of the lines that are added to each file', () => {
    const evidence = createEvidence(tempFolder());
    const places = [
      evidence.append('a.log', ['1', '2']),
      evidence.append('b.log', ['1']),
      evidence.append('a.log', ['3']),
    ];
    expect(places).toMatchObject([
      { source: 'evidence/a.log', line: 1 },
      { source: 'evidence/b.log', line: 1 },
      { source: 'evidence/a.log', line: 3 },
    ]);
  });
});

describe('the recorder', () => {
  function record(rules = []) {
    const runDir = tempFolder();
    const [evidence, observe, broke] = [createEvidence(runDir), vi.fn(), vi.fn()];
    const recorder = createRecorder({ runDir, evidence, rules, observe, broke });
    onTestFinished(() => recorder.close());
    return { runDir, evidence, observe, broke, recorder };
  }
  const entry = (message) => ({ at: 0, node: 'master-0', unit: 'kubeadm', message });

  test('gives the checks what a reader of the history gets, with no secret in either', async () => {
    const { runDir, evidence, observe, recorder } = record();
    evidence.redactor.conceal('abc.123');
    recorder.emit({ kind: 'api-probe', ok: false, tookMs: 1, error: 'token abc.123 was refused' });
    const saved = await observationsIn(path.join(runDir, 'history.jsonl'));
    expect(saved).toMatchObject([{ at: expect.any(Number), error: 'token [redacted] was refused' }]);
    expect(observe.mock.calls.flat()).toEqual(saved);
  });

  test('gives up a pattern that would hang, once, and goes on with the other rules', () => {
    const rule = (name, pattern) => ({ name, pattern, count: 0, windowMs: 1 });
    const { observe, recorder } = record([rule('slow', '^(a+)+\\1$'), rule('quick', '!')]);
    for (let times = 0; times < 2; times += 1) recorder.log('journal.log', [entry(`${'a'.repeat(60)}!`)]);
    expect(observe.mock.calls.map(([{ kind, rule }]) => `${kind} ${rule}`)).toEqual([
      'rule-abandoned slow',
      'rule-match quick',
      'rule-match quick',
    ]);
  });

  test('gives each line of a message its own time and source', () => {
    const { runDir, evidence, recorder } = record();
    evidence.redactor.conceal('abc.123');
    recorder.log('journal.log', [entry('one\nabc.123')]);
    expect(read(runDir, 'evidence/journal.log')).toBe(
      '1970-01-01T00:00:00.000Z master-0 kubeadm: one\n1970-01-01T00:00:00.000Z master-0 kubeadm: [redacted]\n',
    );
  });

  test('loses a secret of many lines', () => {
    const { runDir, evidence, recorder } = record();
    evidence.redactor.conceal('BEGIN\nabc\nEND');
    recorder.log('journal.log', [entry('key BEGIN\nabc\nEND')]);
    expect(read(runDir, 'evidence/journal.log')).not.toMatch(/BEGIN|abc|END/);
  });

  test('lets a rule find a secret, and quotes the line without it', () => {
    const { observe, recorder } = record([{ name: 'leak', pattern: 'password=hunter' }]);
    recorder.log('journal.log', [entry('sent password=hunter2')]);
    expect(observe.mock.calls.flat()).toMatchObject([{ rule: 'leak', origin: { text: 'sent password=[redacted]' } }]);
  });

  test("loses the values in a kubelet's dump of a container, even one that is cut short", () => {
    const { runDir, recorder } = record();
    const dump = (first, last) =>
      `Env:[]EnvVar{EnvVar{Name:A,Value:${first},ValueFrom:nil,},EnvVar{Name:B,Value:,ValueFrom:nil,},EnvVar{Name:C,Value:${last}`;
    recorder.log('journal.log', [entry(dump('a, "b" }', 'half'))]);
    expect(read(runDir, 'evidence/journal.log').split('kubeadm: ')[1]).toBe(`${dump('[redacted]', '[redacted]')}\n`);
  });

  test('samples errors without their secrets, from before the run too, and tells sources of the phases', () => {
    const { observe, recorder } = record();
    const told = vi.fn();
    recorder.start([async ({ onPhase }) => onPhase(told)]);
    const error = { ...entry('E0506 07:00:00.000000 812 a.go:1] refused password=hunter2'), unit: 'kubelet' };
    recorder.log('journal.log', [error, error], 'before');
    recorder.emit({ kind: 'phase', type: 'upgrade', name: 'upgrade-1', state: 'passed' });
    recorder.log('journal.log', [error], ['panic']);
    const sample = { kind: 'logged-error', message: 'refused password=[redacted]' };
    expect(observe.mock.calls.flat()).toMatchObject([sample, { kind: 'phase' }, sample]);
    expect(told.mock.calls).toMatchObject([[{ name: 'upgrade-1' }]]);
  });

  test('reports a log that cannot be written', () => {
    const { runDir, broke, recorder } = record();
    writeFileSync(path.join(runDir, 'evidence'), 'a file in the way');
    recorder.log('journal.log', [entry('one')]);
    expect(broke).toHaveBeenCalledOnce();
  });

  test("reports a source that crashes, and waits for the others' last read", async () => {
    const { broke, observe, recorder } = record();
    const error = new Error('it crashed');
    const slow = async ({ signal, emit }) => {
      await new Promise((resolve) => signal.addEventListener('abort', () => setImmediate(resolve)));
      emit({ kind: 'load', load: 1, cpus: 2 });
    };
    recorder.start([() => Promise.reject(error), slow]);
    await recorder.stopSources();
    expect(broke.mock.calls).toEqual([[error]]);
    expect(observe).toHaveBeenCalledOnce();
  });
});

test.each([
  ['a pass into no verdict', runRecord(), 'unknown'],
  ['no failure into anything else', failedRun(), 'fail'],
])('a report that cannot be written turns %s', (_, facts, verdict) => {
  const dir = tempFolder();
  mkdirSync(path.join(dir, 'junit.xml'));
  const record = writeResults(dir, facts, undefined);
  expect(record).toMatchObject({ verdict, errors: [expect.stringContaining('could not write junit.xml')] });
  expect(JSON.parse(read(dir, 'run.json'))).toEqual(record);
});
