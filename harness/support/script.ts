import { readFileSync } from 'node:fs';
import path from 'node:path';
import { packagePath } from './package.js';

/** The argument list that runs one of the package's bash scripts on a machine that does not have it. */
export function scriptCommand(file: string, args: readonly string[] = []): string[] {
  return ['bash', '-c', readFileSync(packagePath(file), 'utf8'), path.basename(file), ...args];
}
