import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { runFiles, type LogsRecord } from '../history/run-record.js';
import { HarnessError, messageOf } from '../support/errors.js';
import { createCappedLog, logLimits, type CappedLog, type LogLimits } from './capped-log.js';

/** The `evidence/` folder of a run. Nothing reaches it, or the history, without passing `redact`. */
export interface Evidence {
  /** Has a secret replaced wherever it appears from now on. */
  readonly conceal: (secret: string) => void;
  readonly secrets: () => readonly string[];
  /** Also finds a secret as JSON escapes it. */
  readonly redact: (text: string) => string;
  /** A buffer, such as a screenshot, is written as it is. */
  readonly write: (file: string, content: string | Buffer) => void;
  /** Makes the folders for a file that the caller writes, and redacts, itself. Gives its full path. */
  readonly place: (file: string) => string;
  /** Adds to a capped log. Gives the path in the run directory of the lines' part, and their first number in it. */
  readonly append: (file: string, lines: readonly string[]) => { source: string; line: number };
  /** The cap and what it has removed, for the run's record. */
  readonly logs: () => LogsRecord;
  /** Compresses the newest part of each log. */
  readonly close: () => void;
}

export interface EvidenceOptions {
  readonly limits?: LogLimits;
  /** The sources that the cap should spare, the most important first. */
  readonly cited?: () => readonly string[];
}

/** A kubelet that cannot start a container logs all of its spec. */
const environmentValue = /(EnvVar\{Name:[^,]*,Value:)(?!,ValueFrom:).+?(?=,ValueFrom:|$)/gm;

/** For the cluster's own text. In JSON a match could run past the end of its string. */
export const withoutEnvironments = (text: string): string => text.replace(environmentValue, '$1[redacted]');

export function createEvidence(
  runDir: string,
  { limits = logLimits, cited = () => [] }: EvidenceOptions = {},
): Evidence {
  const secrets = new Set<string>();
  let spellings: string[] = [];
  const logs = new Map<string, CappedLog>();
  const redact = (text: string): string =>
    spellings.reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
  const place = (file: string): string => {
    const full = path.join(runDir, runFiles.evidence, file);
    mkdirSync(path.dirname(full), { recursive: true });
    return full;
  };
  return {
    conceal(secret) {
      if (secret === '') return;
      secrets.add(secret);
      const all = [...secrets].flatMap((each) => [each, JSON.stringify(each).slice(1, -1)]);
      // Longest first, or a secret that holds another would be left in part.
      spellings = [...new Set(all)].sort((a, b) => b.length - a.length);
    },
    secrets: () => [...secrets],
    redact,
    write: (file, content) => writeFileSync(place(file), typeof content === 'string' ? redact(content) : content),
    place,
    append(file, lines) {
      let log = logs.get(file);
      if (log === undefined) {
        place(file);
        logs.set(file, (log = createCappedLog(runDir, `${runFiles.evidence}/${file}`, limits, cited)));
      }
      try {
        return log.append(lines.map(redact));
      } catch (error) {
        throw new HarnessError(`cannot write ${path.join(runDir, runFiles.evidence, file)}: ${messageOf(error)}`);
      }
    },
    logs: () => ({ capBytes: limits.capBytes, capped: [...logs.values()].flatMap((log) => log.cut() ?? []) }),
    close: () => logs.forEach((log) => log.finishPart()),
  };
}
