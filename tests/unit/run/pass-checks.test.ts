import { expect, test } from 'vitest';
import { createRedactor } from '../../../harness/redaction/redactor.js';
import { handlersFor } from '../../../harness/suite/handlers.js';
import { NoVerdictError } from '../../../harness/support/errors.js';
import { never } from './helpers.js';

/** Asks as `toPassChecks()` does. The one check is `unknown` at the first look, and `then` at each later one. */
function ask(then, { hasGaps = true, stepMs = 0 } = {}) {
  let [looks, now] = [0, 0];
  const check = () => ({ id: 'oom-killed', verdict: looks++ ? then : 'unknown', reason: 'no journal', findings: [] });
  const monitor = {
    recorder: { hasGaps: () => hasGaps, now: () => (now += stepMs) },
    judgement: () => ({ checks: [check()] }),
    evidence: { redactor: createRedactor() },
    excuse: async (error) => error,
    signal: never(),
    track: (work) => work,
  };
  return handlersFor({ cluster: { plan: {} }, monitor }, { signal: never() }).checkFailures([]);
}

test('toPassChecks waits for a source that is still catching up', async () => {
  expect(await ask('pass')).toEqual([]);
});

test.for([
  ['no source is behind', 'pass', { hasGaps: false }],
  ['the source stays away', 'unknown', { stepMs: 70_000 }],
])('toPassChecks has no verdict when %s', async ([, then, options]) => {
  await expect(ask(then, options)).rejects.toStrictEqual(new NoVerdictError('oom-killed is unknown: no journal'));
});
