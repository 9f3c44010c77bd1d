import { spawn } from 'node:child_process';
import net from 'node:net';
import type { FullConfig, Reporter, Suite, TestCase, TestError, TestResult, TestStep } from '@playwright/test/reporter';
import { readSuiteEnvironment, type ReporterApi } from '../protocol.js';
import { connectPeer, type Call } from '../rpc.js';
import { untagged } from './kind.js';

/** The path within the file, after the root, the project and the file itself. */
const nameOf = (test: TestCase): string => test.titlePath().slice(3).join(' > ');

/** An error with the line of the suite that it came through. */
function describe({ message, value, stack = '' }: TestError): string {
  const text = (message ?? value ?? 'failed').replace(/^Error: /, '');
  const { file } = readSuiteEnvironment();
  const line = /^:(\d+)/.exec(stack.split(file).find((part) => /^:\d/.test(part)) ?? '')?.[1];
  return line ? `${text}\n  at ${file}:${line}` : text;
}

/** Playwright also makes a step of each fixture, hook and assertion. */
const isOwn = ({ category }: TestStep): boolean => category === 'test.step';

const titlesOf = (step: TestStep | undefined): string[] =>
  step ? [...titlesOf(step.parent), ...(isOwn(step) ? [step.title] : [])] : [];

const isSkip = ({ type }: TestCase['annotations'][number]): boolean => type === 'skip' || type === 'fixme';

/**
 * Neither a suite nor its files may outlive a supervisor that was killed. Playwright writes files until it is dead, so
 * a process of another group removes them, once the end of its input says so.
 */
function vanish(): void {
  const { scratch } = readSuiteEnvironment();
  spawn('sh', ['-c', 'cat; rm -rf -- "$1"', 'sh', scratch], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  process.kill(0, 'SIGKILL');
}

/** Passes results to the supervisor. Playwright's exit code cannot tell a pass from a run in which nothing ran. */
export default class SupervisorReporter implements Reporter {
  private readonly socket = net.connect(readSuiteEnvironment().socket);
  private readonly call = connectPeer<object, ReporterApi>(this.socket, {});
  private sent: Promise<unknown> = Promise.resolve();
  private readonly stepIds = new WeakMap<TestStep, number>();
  private stepCount = 0;
  private attachmentCount = 0;

  constructor() {
    this.socket.on('close', vanish);
  }

  private readonly tell: (...call: Parameters<Call<ReporterApi>>) => void = (method, argument) => {
    const answered = this.call(method, argument).catch(() => undefined);
    this.sent = this.sent.then(() => answered);
  };

  onBegin(_config: FullConfig, suite: Suite): void {
    this.tell('listed', suite.allTests().map(nameOf));
  }

  onTestBegin(test: TestCase): void {
    this.attachmentCount = 0;
    this.tell('began', nameOf(test));
  }

  onStepBegin(_test: TestCase, _result: TestResult, step: TestStep): void {
    if (!isOwn(step)) return;
    this.stepIds.set(step, ++this.stepCount);
    this.tell('stepBegan', { id: this.stepCount, titles: titlesOf(step) });
  }

  onStepEnd(_test: TestCase, result: TestResult, step: TestStep): void {
    // Attaching is a step too. A test that a failed check stops never ends, so its attachments cannot wait for that.
    this.passAttachments(result);
    const id = this.stepIds.get(step);
    if (id === undefined) return;
    if (step.error) this.tell('stepEnded', { id, status: 'failed', ...untagged(describe(step.error)) });
    else this.tell('stepEnded', { id, status: step.annotations.some(isSkip) ? 'skipped' : 'passed' });
  }

  private passAttachments({ attachments }: TestResult): void {
    for (const { name, contentType, path, body } of attachments.slice(this.attachmentCount)) {
      // These are Playwright's own, and one of them quotes the suite's source.
      if (name.startsWith('_') || name === 'error-context') continue;
      this.tell('attached', { name, contentType, path, base64: body?.toString('base64') });
    }
    this.attachmentCount = attachments.length;
  }

  onTestEnd(test: TestCase, result: TestResult): void {
    const status =
      result.status === 'skipped' || result.status === 'interrupted'
        ? result.status
        : result.status === test.expectedStatus
          ? 'passed'
          : 'failed';
    const { message: errors, hasNoVerdict } = untagged(result.errors.map(describe).join('\n'));
    const reason =
      status === 'failed' ? 'passed, but was expected to fail' : test.annotations.findLast(isSkip)?.description;
    const annotations = test.annotations
      .filter((each) => !isSkip(each))
      .map(({ type, description }) => ({ type, description }));
    this.passAttachments(result);
    this.tell('ended', { name: nameOf(test), status, message: errors || reason, hasNoVerdict, annotations });
  }

  onStdOut(chunk: string | Buffer): void {
    this.tell('printed', chunk.toString());
  }

  onStdErr(chunk: string | Buffer): void {
    this.onStdOut(chunk);
  }

  onError(error: TestError): void {
    this.tell('crashed', untagged(describe(error)).message);
  }

  async onExit(): Promise<void> {
    await this.sent;
  }

  printsToStdio(): boolean {
    return true;
  }
}
