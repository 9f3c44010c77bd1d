import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import path from 'node:path';

const require = createRequire(import.meta.url);
const root = path.dirname(require.resolve('virtsoak/package.json'));

/** A file that ships with the package, wherever it is installed and whether or not this module is compiled. */
export function packagePath(...parts: string[]): string {
  return path.join(root, ...parts);
}

export const packageVersion: string = (require('virtsoak/package.json') as { version: string }).version;

/** The text of each file below a folder, by its path from there. */
export async function filesIn(dir: string): Promise<Record<string, string>> {
  const entries = await readdir(dir, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
  return Object.fromEntries(
    await Promise.all(
      files.sort().map(async (file) => [path.relative(dir, file), await readFile(file, 'utf8')] as const),
    ),
  );
}
