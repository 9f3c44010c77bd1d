import type { SymptomName } from '../history/symptom.js';
import { lineSplitter } from '../host/line-splitter.js';
import { allGuests } from '../libvirt/layout.js';
import { platformFor, platformOf } from '../libvirt/platforms.js';
import { ignore } from '../support/abort.js';
import { printable } from '../support/text.js';
import { SECOND } from '../support/units.js';
import { withDeadline } from '../support/wait.js';
import { defineSource, repeat, trackContact, type Source } from './source.js';

const longestLine = 4096;
/** What a machine says when it can write no journal. The journal has all else, with its own times. */
const lastWords: readonly SymptomName[] = ['boot-error', 'boot-stopped', 'kernel-oops'];

/**
 * Keeps what a virtual machine prints on its serial console. The hypervisor has it all from power-on, so a read that
 * fails loses nothing.
 */
export function serialConsole(
  node: string,
  read: (signal: AbortSignal) => Promise<Buffer>,
  from: 'start' | 'now',
  periodMs = 10 * SECOND,
): Source {
  return async (context) => {
    const contact = trackContact(context, 'console', node);
    const splitter = lineSplitter(longestLine);
    let isPast = from === 'now';
    const keep = (lines: readonly string[]): void => {
      // A line that is written over, as systemd's progress is, is kept in each of its states.
      const messages = lines.flatMap((line) => line.split('\r')).map((line) => printable(line).trimEnd());
      const entries = messages
        .filter(Boolean)
        .map((message) => ({ at: context.now(), node, unit: 'console', message }));
      if (entries.length > 0) context.log(`${node}/console.log`, entries, isPast ? 'before' : lastWords);
    };
    const catchUp = async (): Promise<void> => {
      keep(splitter.push(await withDeadline('the console', { timeoutMs: 10 * SECOND }, read)));
      isPast = false;
      contact.made(true);
    };
    await repeat(context, contact, catchUp, periodMs);
    await catchUp().catch(ignore);
    keep(splitter.end());
  };
}

export const consoleSource = defineSource({
  names: ['console'],
  needs: ['hypervisor'],
  suits: (plan) => platformFor(plan).consoleReader !== undefined,
  // A guest that never boots says why nowhere else.
  starts: 'early',
  open({ hypervisor: { host, layout } }, from) {
    const { consoleReader } = platformOf(layout);
    return consoleReader
      ? allGuests(layout).map((guest) => serialConsole(guest.name, consoleReader(host, layout, guest), from))
      : [];
  },
});
