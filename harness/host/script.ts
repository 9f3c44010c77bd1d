import { readFileSync } from 'node:fs';
import { packagePath } from '../support/package.js';

const scripts = new Map<string, string>();

/** The start of an argument list that runs `shell/<name>.sh` on any machine, with nothing installed there. */
export function scriptCommand(name: 'supervise' | 'write-file'): string[] {
  let text = scripts.get(name);
  if (text === undefined) {
    // The text travels with every command and shows in ps, so comment lines and indentation stay behind.
    text = readFileSync(packagePath('harness/host/shell', `${name}.sh`), 'utf8').replace(/^\s*(#.*\n)?/gm, '');
    scripts.set(name, text);
  }
  return ['sh', '-c', text, 'sh'];
}

/** An argument list for a message, with a script's name in place of its text. */
export function shownCommand(argv: readonly string[]): readonly string[] {
  const name = [...scripts].find(([, text]) => text === argv[2])?.[0];
  return name ? [`${name}.sh`, ...argv.slice(4)] : argv;
}
