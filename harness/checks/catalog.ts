import { readdirSync } from 'node:fs';
import path from 'node:path';
import type { CheckDescription } from './settings.js';

const folder = new URL('builtin/', import.meta.url);
/** `.ts` from source and `.js` once compiled, where declaration files lie beside the modules. */
const extension = path.extname(import.meta.url);

async function load(file: string): Promise<CheckDescription> {
  const module = (await import(new URL(file, folder).href)) as { default: CheckDescription };
  return module.default;
}

/** The default export of each module in `builtin/`, in the order of their names. */
export const checks: readonly CheckDescription[] = await Promise.all(
  readdirSync(folder)
    .filter((file) => file.endsWith(extension) && !file.endsWith('.d.ts'))
    .sort()
    .map(load),
);
