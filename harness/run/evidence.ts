import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { runFiles } from '../history/run-record.js';

/** The `evidence/` folder of a run. Nothing reaches it, or the history, without passing `redact`. */
export interface Evidence {
  /** Has a secret replaced wherever it appears from now on. */
  readonly conceal: (secret: string) => void;
  readonly redact: (text: string) => string;
  readonly write: (file: string, text: string) => void;
  /** Gives the file's path in the run directory and the number of the first new line. */
  readonly append: (file: string, lines: readonly string[]) => { source: string; line: number };
}

export function createEvidence(runDir: string): Evidence {
  const secrets: string[] = [];
  const lineCounts = new Map<string, number>();
  const redact = (text: string): string =>
    secrets.reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
  const place = (file: string): string => {
    const full = path.join(runDir, runFiles.evidence, file);
    mkdirSync(path.dirname(full), { recursive: true });
    return full;
  };
  return {
    conceal: (secret) => void secrets.push(secret),
    redact,
    write: (file, text) => writeFileSync(place(file), redact(text)),
    append(file, lines) {
      const before = lineCounts.get(file) ?? 0;
      appendFileSync(place(file), redact(lines.map((line) => `${line}\n`).join('')));
      lineCounts.set(file, before + lines.length);
      return { source: `${runFiles.evidence}/${file}`, line: before + 1 };
    },
  };
}
