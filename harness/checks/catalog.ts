import { readdirSync } from 'node:fs';
import path from 'node:path';
import type { Check } from './check.js';

const folder = new URL('builtin/', import.meta.url);
/** `.ts` from source and `.js` once compiled, where declaration files lie beside the modules. */
const extension = path.extname(import.meta.url);

async function load(file: string): Promise<Check> {
  const module = (await import(new URL(file, folder).href)) as { default: Check };
  return module.default;
}

/** The default export of each module in `builtin/`, in the order of their names. */
export const checks: readonly Check[] = await Promise.all(
  readdirSync(folder)
    .filter((file) => file.endsWith(extension) && !file.endsWith('.d.ts'))
    .sort()
    .map(load),
);
