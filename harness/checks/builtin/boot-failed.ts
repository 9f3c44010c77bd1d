import type { SymptomObservation } from '../../history/observation.js';
import { MINUTE } from '../../support/units.js';
import { defineCheck } from '../check.js';
import { detail, nodeSubject } from '../names.js';

/** An error that is older than this belongs to an earlier boot, or did not hold this one up. */
const oneBootMs = 5 * MINUTE;
/** The first errors are the causes, and the rest follow from them. */
const quoted = 4;

export default defineCheck({
  id: 'boot-failed',
  about: "No virtual machine's boot ends in an emergency shell or at its boot loader's prompt.",
  limits: {},
  needs: ['console'],
  reads: [],
  causes: ['kernel-error'],
  skip: ({ cluster }) => (cluster ? undefined : 'log-errors judges a saved console'),
  start({ track }) {
    const errors = new Map<string | undefined, SymptomObservation[]>();
    const stopped = track({
      data: () => ({ lines: new Set<string | undefined>() }),
      describe: ({ data: { lines } }) => ({
        summary: 'did not finish booting',
        details: [...lines].flatMap((line) => detail('console', line)),
      }),
    });
    return {
      signal(signal) {
        if (signal.signal !== 'boot-error' && signal.signal !== 'boot-stopped') return;
        const subject = nodeSubject(signal.node);
        const recent = (errors.get(signal.node) ?? []).filter(({ at }) => signal.at - at < oneBootMs);
        if (signal.signal === 'boot-error' && recent.length < quoted) recent.push(signal);
        errors.set(signal.node, recent);
        // CoreOS shows Ignition's errors only once it is in the emergency shell.
        const known = stopped.get(subject, signal);
        if (known === undefined && signal.signal === 'boot-error') return;
        const { data } = known ?? stopped.see(subject, signal, { fatal: true, resolveTimeoutMs: oneBootMs });
        for (const line of known ? recent : [...recent, signal]) data.lines.add(line.detail);
      },
    };
  },
});
