import { createRequire } from 'node:module';
import path from 'node:path';

const require = createRequire(import.meta.url);
const root = path.dirname(require.resolve('virtsoak/package.json'));

/** A file that ships with the package, wherever it is installed and whether or not this module is compiled. */
export function packagePath(...parts: string[]): string {
  return path.join(root, ...parts);
}

export const packageVersion: string = (require('virtsoak/package.json') as { version: string }).version;
