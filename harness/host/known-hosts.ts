import { existsSync } from 'node:fs';
import { HarnessError } from '../support/errors.js';
import { shellLine } from '../support/text.js';
import type { Host } from './host.js';
import { fingerprint, type PublicKey } from './keys.js';
import type { SshSettings } from './ssh-settings.js';
import type { SshTarget } from './target.js';

interface Entry extends PublicKey {
  readonly marker: string | undefined;
  readonly file: string;
}

/** ssh-keygen does the matching: hashed names, wildcards and negations. */
async function lookUp(local: Host, name: string, files: readonly string[]): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const file of files.filter((file) => existsSync(file))) {
    const { code, stdout, stderr } = await local.run(['ssh-keygen', '-F', name, '-f', file], { mayFail: true });
    // 1 means no match. A file that cannot be read may be the one that revokes the key.
    if (code > 1) throw new HarnessError(`${file} cannot be searched: ${stderr.trim()}`);
    for (const [, marker, type = '', key = ''] of stdout.matchAll(
      /^[ \t]*(?:(@\S+)\s+)?[^#@\s]\S*\s+(\S+)\s+(\S+)/gm,
    )) {
      entries.push({ marker, type, blob: Buffer.from(key, 'base64'), file });
    }
  }
  return entries;
}

/**
 * Accepts only a key that known_hosts holds for this machine, whatever StrictHostKeyChecking says: a run is unattended,
 * and sends secrets. `login` is the ssh command with which the user can look at the key and accept it.
 */
export async function knownHostCheck(
  local: Host,
  { hostName, port, hostKeyAlias, knownHostsFiles }: SshSettings,
  login: readonly string[],
): Promise<Pick<SshTarget, 'verifyKey' | 'hostKeyTypes'>> {
  const name = hostKeyAlias ?? (port === 22 ? hostName : `[${hostName}]:${port}`);
  const exact = await lookUp(local, name, knownHostsFiles);
  // As in ssh, an entry without the port vouches for a key while there is none with it, but never contradicts one.
  const portless = name === (hostKeyAlias ?? hostName) ? [] : await lookUp(local, hostName, knownHostsFiles);
  const recorded = exact.filter((entry) => !entry.marker);
  const trusted = recorded.length > 0 ? recorded : portless.filter((entry) => !entry.marker);
  const accept = `run \`${shellLine(login)}\`, compare the fingerprint and accept it`;

  return {
    hostKeyTypes: trusted.map((entry) => entry.type),
    verifyKey(key) {
      const shown = `its host key ${fingerprint(key)}`;
      const revoked = [...exact, ...portless].find((entry) => entry.marker === '@revoked' && entry.blob.equals(key));
      if (revoked) throw new Error(`${shown} is revoked in ${revoked.file}\n  the machine needs a new host key`);
      if (trusted.some((entry) => entry.blob.equals(key))) return;
      if (recorded[0]) {
        const forget = shellLine(['ssh-keygen', '-R', name, '-f', recorded[0].file]);
        throw new Error(
          `${shown} has changed from the one in ${recorded[0].file}, so this may be another machine\n` +
            `  if it was reinstalled, run \`${forget}\`; then ${accept}`,
        );
      }
      if (exact.some((entry) => entry.marker === '@cert-authority')) {
        throw new Error(
          `${shown} is known only through a certificate authority, which is not supported\n` +
            `  add the machine's own public key to known_hosts, under the name ${name}`,
        );
      }
      throw new Error(`${shown} is not in ${knownHostsFiles[0] ?? 'known_hosts'} under the name ${name}\n  ${accept}`);
    },
  };
}
