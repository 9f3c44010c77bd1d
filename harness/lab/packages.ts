import { localHost } from '../host/local.js';
import { HarnessError } from '../support/errors.js';
import { packagePath } from '../support/package.js';
import type { Work } from './cache.js';

export const setupScript = packagePath('scripts/setup.sh');

/** The system packages that the lab needs and this machine lacks. */
export async function missingPackages(signal?: AbortSignal): Promise<string[]> {
  const { stdout } = await localHost().run(['bash', setupScript, '--missing'], { signal });
  return stdout.split(/\s+/).filter(Boolean);
}

export async function requirePackages({ signal }: Work): Promise<void> {
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    throw new HarnessError(`the lab needs Linux on x86-64, and this is ${process.platform} on ${process.arch}`);
  }
  const missing = await missingPackages(signal);
  if (missing.length > 0) {
    throw new HarnessError(`the lab needs these packages: ${missing.join(' ')}\n  fix: virtsoak setup`);
  }
}
