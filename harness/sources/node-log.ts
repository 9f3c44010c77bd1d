import type { Millis, SourceName } from '../history/observation.js';
import type { Host } from '../host/host.js';
import { SECOND } from '../support/units.js';
import { withDeadline } from '../support/wait.js';
import { repeat, trackContact, type LogEntry, type Source } from './source.js';

export type ReadMode = 'once' | 'follow' | 'last';

/** How many lines from before the run are kept, for a person to see what led up to it. */
export const lastLines = 200;

/** A log on a node that can be read again from where it was left. It keeps that place itself. */
export interface ResumableLog {
  readonly source: SourceName;
  readonly file: string;
  /** Prints what is new and then ends or follows, or prints only the last lines. */
  command(mode: ReadMode): string[];
  /** Takes a printed line and moves the place past it. Its time is by the node's clock. */
  take(line: string): Omit<LogEntry, 'node'> | undefined;
}

const lastReadMs = 15 * SECOND;

/** Follows a node's log through reboots and lost connections, with no line lost or doubled. */
export function nodeLog(guest: Host, log: ResumableLog, from: 'start' | 'now'): Source {
  return async (context) => {
    const contact = trackContact(context, log.source, guest.name);
    let skip = from === 'now';

    const read = async (mode: ReadMode, offset: number, signal: AbortSignal): Promise<void> => {
      for await (const lines of guest.lines(log.command(mode), { signal })) {
        const entries = lines.flatMap((line) => log.take(line) ?? []);
        const now = context.now();
        context.log(
          `${guest.name}/${log.file}`,
          entries.map((entry) => ({ ...entry, node: guest.name, at: Math.min(now, entry.at + offset) || now })),
          mode === 'last' ? 'before' : undefined,
        );
      }
    };
    /** A gap is filled only once the log has been read to its end. */
    const catchUp = async (signal: AbortSignal): Promise<number> => {
      const offset = await clockOffset(guest, context.now, signal);
      await read(skip ? 'last' : 'once', offset, signal);
      skip = false;
      contact.made(true);
      return offset;
    };

    await repeat(context, contact, async () => {
      await read('follow', await catchUp(context.signal), context.signal);
      throw new Error('the log ended');
    });
    // The lines just before the end are those that explain it. A node that is away stays in its gap.
    await withDeadline('the last lines', { timeoutMs: lastReadMs }, catchUp).catch(() => undefined);
  };
}

/** What to add to a node's time to get the recorder's. */
async function clockOffset(guest: Host, now: () => Millis, signal: AbortSignal): Promise<number> {
  const before = now();
  const theirs = Number((await guest.run(['date', '+%s%3N'], { signal, timeoutMs: 30 * SECOND })).stdout);
  const after = now();
  // The node read its clock at some moment between the two, so any value between them is as good as right.
  return Math.max(before, Math.min(after, theirs)) - theirs;
}
