import type { Socket } from 'node:net';
import type { CaseOutcome, CaseRecord } from '../history/run-record.js';
import { UsageError } from '../support/errors.js';
import { printable } from '../support/text.js';
import type { Attach, ClusterApi, ReporterApi, SuiteEnvironment, TestResult, WorkerApi } from './protocol.js';
import { connectPeer, type Call, type Handlers } from './rpc.js';
import type { SuiteFile } from './suite-file.js';
import { spawnSuite } from './suite-process.js';

/** One worker of a suite. `signal` aborts when it has gone. */
export interface Worker {
  readonly call: Call<WorkerApi>;
  readonly signal: AbortSignal;
}

export type ClusterHandlers = Omit<Handlers<ClusterApi>, 'attach'>;

export interface Suite {
  /** What the first test asked for, and the worker that asked. It waits there until `begin`. */
  readonly first: Attach & { readonly worker: Worker };
  /** Whether the present test asked to go on after a failed check. */
  keepsGoing(): boolean;
  /** Serves the workers' calls from now on. */
  serve(handlersFor: (worker: Worker) => ClusterHandlers, print: (text: string) => void): void;
  /** Lets the tests start, and settles when they have ended. */
  begin(): Promise<void>;
  /** Says that the present test, if it fails, does so through no fault of the cluster. */
  excuseTest(): void;
  /** Ends the suite. Tests that have not ended are cut short. */
  stop(): Promise<void>;
  /** Takes no more results, because what fails from now on fails for having been stopped. */
  freeze(): void;
  tests(): CaseRecord[];
  /** Errors outside any test. */
  errors(): string[];
}

const methods = [
  'exec',
  'readFile',
  'writeFile',
  'kubectl',
  'upgradeTo',
  'rollNodes',
  'soak',
  'waitUntilReady',
  'inject',
  'undo',
  'tolerate',
  'objections',
  'waitForFailure',
] as const satisfies readonly (keyof ClusterHandlers)[];

/**
 * Starts a suite and holds it where its first test asks for the cluster. So a suite that does not load, or has nothing
 * to run, is refused before anything is built.
 */
export async function loadSuite(
  { name, file }: SuiteFile,
  environment: Omit<SuiteEnvironment, 'socket' | 'scratch' | 'file'>,
  signal: AbortSignal,
): Promise<Suite> {
  const book = createTestBook();
  let print = (text: string): void => void process.stderr.write(printable(text));
  let handlersFor: ((worker: Worker) => ClusterHandlers) | undefined;
  let keepGoing = false;
  let asked: (first: Suite['first']) => void = () => undefined;
  const firstAsked = new Promise<Suite['first']>((resolve) => (asked = resolve));
  let open: () => void = () => undefined;
  const opened = new Promise<void>((resolve) => (open = resolve));

  const accept = (socket: Socket): void => {
    const gone = new AbortController();
    socket.on('close', () => gone.abort(new Error('the suite ended without waiting for this')));
    const forwarded = methods.map((method) => [method, (argument: never) => handlersFor?.(worker)[method](argument)]);
    const call = connectPeer<ClusterApi & ReporterApi, WorkerApi>(socket, {
      ...(Object.fromEntries(forwarded) as ClusterHandlers),
      ...book.reporter,
      printed: (text) => print(text),
      async attach(options) {
        keepGoing = options.keepGoing;
        asked({ ...options, worker });
        await opened;
      },
    });
    const worker: Worker = { call, signal: gone.signal };
  };

  const child = await spawnSuite({ ...environment, file }, accept);
  const interrupted = new Promise<undefined>((resolve) =>
    signal.addEventListener('abort', () => resolve(undefined), { once: true }),
  );
  const first = signal.aborted
    ? undefined
    : await Promise.race([firstAsked, child.exited.then(() => undefined), interrupted]);
  if (first === undefined) {
    await child.stop();
    signal.throwIfAborted();
    const reasons = [...book.errors, ...book.records().flatMap(({ message }) => message ?? [])];
    const fallback =
      (await child.exited).output.trim() || 'it must import `test` from virtsoak, and not skip every test';
    throw new UsageError(`the suite ${name} has no test to run: ${reasons.join('\n') || fallback}`);
  }

  return {
    first,
    keepsGoing: () => keepGoing,
    serve(handlers, printer) {
      handlersFor = handlers;
      print = printer;
    },
    async begin() {
      book.restartClock();
      open();
      const { code, output } = await child.exited;
      const explained =
        book.errors.length > 0 || book.records().some(({ outcome }) => outcome === 'failed' || outcome === 'error');
      if (code !== 0 && !explained)
        book.reporter.crashed(`Playwright ended with ${code ?? 'a signal'}\n${output}`.trim());
    },
    excuseTest: book.excuse,
    freeze: book.freeze,
    stop() {
      book.freeze();
      return child.stop();
    },
    tests: book.records,
    errors: () => book.errors,
  };
}

interface TestBook {
  readonly reporter: Omit<ReporterApi, 'printed'>;
  readonly errors: string[];
  readonly records: () => CaseRecord[];
  readonly restartClock: () => void;
  readonly excuse: () => void;
  readonly freeze: () => void;
}

function createTestBook(): TestBook {
  const records = new Map<string, CaseRecord>();
  const errors: string[] = [];
  let began = Date.now();
  let excused = false;
  let frozen = false;
  const note = (name: string, outcome: CaseOutcome, message?: string): void => {
    if (frozen) return;
    records.set(name, {
      name,
      outcome,
      startedAt: new Date(began).toISOString(),
      durationMs: Date.now() - began,
      message,
    });
  };
  const outcomeOf = ({ status }: TestResult): CaseOutcome =>
    status === 'interrupted' ? 'cut-short' : status === 'failed' && excused ? 'error' : status;
  const restartClock = (): void => {
    began = Date.now();
    excused = false;
  };
  return {
    reporter: {
      listed(tests) {
        for (const name of tests)
          records.set(name, { name, outcome: 'cut-short', startedAt: new Date().toISOString(), durationMs: 0 });
      },
      began: restartClock,
      ended: (result) => note(result.name, outcomeOf(result), result.message && printable(result.message)),
      crashed: (message) => void (frozen || errors.push(printable(message))),
    },
    errors,
    records: () => [...records.values()],
    restartClock,
    excuse: () => void (excused = true),
    freeze: () => void (frozen = true),
  };
}
