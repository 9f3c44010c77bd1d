import type { SymptomName } from '../../history/symptom.js';
import { MINUTE } from '../../support/units.js';
import { defineCheck } from '../check.js';
import { createExcuses, injectedFault } from '../excuses.js';
import { isRecent, skipWithoutCrashes } from '../log-evidence.js';
import { detail, nodeSubject } from '../names.js';

const kinds: Partial<Record<SymptomName, string>> = {
  'kernel-oops': 'a kernel oops',
  'kernel-stall': 'a hung task or a locked-up CPU',
  'kernel-io-error': 'an I/O or filesystem error',
};

export default defineCheck({
  id: 'kernel-error',
  about: 'No kernel reports an oops, a hung task, a lockup, or an I/O or filesystem error.',
  limits: {
    recent: { type: 'duration', default: '1h', about: 'How near the end of saved evidence an error must be to fail.' },
  },
  needs: ['journal'],
  reads: ['kernel-log'],
  skip: skipWithoutCrashes,
  start({ limits, runState, track, skipWhile }) {
    const isContainer = (): boolean => runState.isBuilt && !runState.cluster?.sources.includes('console');
    skipWhile(() => (isContainer() ? 'a container has no kernel log' : undefined));
    const excuses = createExcuses(runState);
    const errors = track({
      data: () => ({ firsts: new Map<string, string | undefined>(), why: undefined as string | undefined }),
      describe: ({ data: { firsts, why } }) => ({
        summary: `had ${[...firsts.keys()].join(', and ')}`,
        details: [...firsts.values()].flatMap((line) => detail('kernel', line)),
        likelyCause: why,
      }),
    });
    return {
      ...excuses.fold,
      signal(signal) {
        const kind = kinds[signal.signal];
        if (kind === undefined) return;
        let why = signal.signal === 'kernel-stall' ? excuses.overload() : undefined;
        if (signal.signal !== 'kernel-oops' && excuses.of(signal) === 'fault') why = injectedFault;
        const fatal = why === undefined && isRecent(signal, runState, limits.recent);
        const { data } = errors.see(nodeSubject(signal.node), signal, { resolveTimeoutMs: 10 * MINUTE, fatal });
        if (!data.firsts.has(kind)) data.firsts.set(kind, signal.detail);
        if (fatal || why !== undefined) data.why = why;
      },
    };
  },
});
