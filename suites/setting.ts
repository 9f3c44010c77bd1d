import { readSuiteEnvironment } from '../harness/run/protocol.js';

/** What a suite will run on. It is known while the suite's file loads, before anything is built. */
export const setting = readSuiteEnvironment();

export function refuseUnless(condition: boolean, reason: string): void {
  if (!condition) throw new Error(reason);
}
