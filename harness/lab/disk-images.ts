import { readFile } from 'node:fs/promises';
import { cached, type Work } from './cache.js';
import { requirePackages } from './packages.js';
import { labScript, owner, runAsRoot } from './root.js';

/** The folder of a root disk, `root.img`, built from Debian's packages on first use. */
export async function diskImage(kind: 'node' | 'hypervisor', work: Work): Promise<string> {
  const script = labScript('build-image.sh');
  return cached(kind, await readFile(script, 'utf8'), async (dir) => {
    await requirePackages(work);
    work.say(`building the ${kind} image from Debian's packages (once; about a minute)`);
    await runAsRoot(`build the ${kind} image`, script, [kind, dir, owner()], work.signal);
  });
}
