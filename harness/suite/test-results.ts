import type { CaseOutcome, CaseRecord, TestRecord } from '../history/run-record.js';
import { printable } from '../support/text.js';
import type { ExternalCase } from './external-junit.js';
import type { ReporterApi, TestResult } from './protocol.js';
import type { SuiteLog } from './suite-log.js';

/** A suite's results, as Playwright reports them. A test counts as cut short until it has ended. */
export interface TestResults {
  readonly reporter: Omit<ReporterApi, 'printed'>;
  readonly errors: string[];
  readonly records: () => TestRecord[];
  /** Takes the cases of a program that has just ended. A name that the run has already is numbered. */
  readonly addCases: (cases: readonly ExternalCase[]) => void;
  /** From now on, what the suite does is kept there too. */
  readonly logTo: (log: SuiteLog) => void;
  /** Gives the text as it may be shown. */
  readonly printed: (text: string) => string;
  /** Keeps the wait for the cluster out of the first test's time. */
  readonly startClock: () => void;
  readonly freeze: () => void;
}

/** For each test in `run.json`. The history has every step, and the evidence all of the output. */
const kept = { steps: 200, outputLength: 4000 };

interface Running {
  readonly name: string;
  /** Absent while it waits for the cluster. */
  began?: number;
  readonly steps: Map<number, CaseRecord>;
  readonly openSteps: Map<number, string>;
  readonly attachments: { name: string; source: string }[];
  output: string;
}

const caseFrom = (name: string, began: number): CaseRecord => ({
  name,
  outcome: 'cut-short',
  startedAt: new Date(began).toISOString(),
  durationMs: 0,
});

const untilNow = <Case extends CaseRecord>(open: Case): Case => ({
  ...open,
  durationMs: Date.now() - Date.parse(open.startedAt),
});

function endingOf({
  status,
  hasNoVerdict,
  message,
}: Omit<TestResult, 'name'>): Pick<CaseRecord, 'outcome' | 'message'> {
  if (status === 'interrupted') return { outcome: 'cut-short' };
  // A test that is expected to fail has not passed by failing for a reason of the harness's.
  const outcome = status !== 'skipped' && hasNoVerdict ? 'error' : status;
  return { outcome, message: outcome === 'passed' || message === undefined ? undefined : printable(message) };
}

const stateOf = (outcome: CaseOutcome): 'passed' | 'failed' | 'cut-short' =>
  outcome === 'passed' || outcome === 'failed' ? outcome : 'cut-short';

function recordOf({ name, began, steps, openSteps, attachments, output }: Running): TestRecord {
  return {
    ...(began === undefined ? caseFrom(name, Date.now()) : untilNow(caseFrom(name, began))),
    ...(steps.size > 0 && { steps: [...steps].map(([id, step]) => (openSteps.has(id) ? untilNow(step) : step)) }),
    ...(attachments.length > 0 && { attachments }),
    ...(output !== '' && { output: output.trimEnd() }),
  };
}

export function createTestResults(): TestResults {
  const records = new Map<string, TestRecord>();
  const errors: string[] = [];
  let log: SuiteLog | undefined;
  let running: Running | undefined;
  let hasCluster = false;
  let frozen = false;

  function start(): void {
    if (!running || !hasCluster) return;
    running.began = Date.now();
    log?.tell({ name: running.name, state: 'started' });
  }

  function endStep(id: number, ending: Pick<CaseRecord, 'outcome' | 'message'>): void {
    const [step, title] = [running?.steps.get(id), running?.openSteps.get(id)];
    if (!running || !step || title === undefined) return;
    const { name, steps, openSteps } = running;
    openSteps.delete(id);
    steps.set(id, { ...untilNow(step), ...ending });
    log?.tell({ name, step: { id, title }, state: stateOf(ending.outcome), error: ending.message });
    if (steps.size <= kept.steps) return;
    const ended = [...steps].filter(([each]) => !openSteps.has(each));
    steps.delete((ended.find(([, { outcome }]) => outcome === 'passed') ?? ended[0])?.[0] ?? id);
  }

  function end(ending: Pick<TestRecord, 'outcome' | 'message' | 'annotations'>): void {
    if (!running) return;
    for (const id of [...running.openSteps.keys()]) endStep(id, { outcome: 'cut-short' });
    records.set(running.name, { ...recordOf(running), ...ending });
    if (running.began !== undefined) log?.tell({ name: running.name, state: stateOf(ending.outcome) });
    running = undefined;
  }

  return {
    reporter: {
      listed: (tests) => void (frozen || tests.forEach((name) => records.set(name, caseFrom(name, Date.now())))),
      began(name) {
        if (frozen) return;
        running = { name, steps: new Map(), openSteps: new Map(), attachments: [], output: '' };
        start();
      },
      stepBegan({ id, titles }) {
        if (!running) return;
        const title = titles.at(-1) ?? '';
        running.openSteps.set(id, title);
        running.steps.set(id, caseFrom(titles.join(' > '), Date.now()));
        log?.tell({ name: running.name, step: { id, title }, state: 'started' });
      },
      stepEnded: ({ id, ...result }) => endStep(id, endingOf(result)),
      async attached(attachment) {
        if (!running || !log) return;
        const { source, saved } = log.attach(attachment);
        running.attachments.push({ name: attachment.name, source });
        await saved;
      },
      ended: ({ annotations = [], ...result }) =>
        end({ ...endingOf(result), ...(annotations.length > 0 && { annotations }) }),
      crashed: (message) => void (frozen || errors.push(printable(message))),
    },
    errors,
    records: () => [...records.values()].map((record) => (record.name === running?.name ? recordOf(running) : record)),
    addCases(cases) {
      for (const each of frozen ? [] : cases) {
        let { name } = each;
        for (let count = 2; records.has(name); count++) name = `${each.name} (${count})`;
        records.set(name, { ...caseFrom(name, Date.now()), ...each, name });
      }
    },
    logTo: (given) => void (log = given),
    printed(text) {
      // Only text without its secrets may be cut, since the cut could part one from the name that gives it away.
      const clean = log?.keep(text);
      if (running && clean !== undefined) running.output = `${running.output}${clean}\n`.slice(-kept.outputLength);
      return clean ?? text;
    },
    startClock() {
      hasCluster = true;
      start();
    },
    freeze() {
      end({ outcome: 'cut-short' });
      frozen = true;
    },
  };
}
