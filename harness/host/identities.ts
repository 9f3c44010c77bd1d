import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import ssh2 from 'ssh2';
import { messageOf } from '../support/errors.js';
import { shellLine } from '../support/text.js';
import type { Host } from './host.js';
import type { SshSettings } from './ssh-settings.js';
import type { SshTarget } from './target.js';

type Identities = Pick<SshTarget, 'privateKeys' | 'agent' | 'preferredAgentKeys' | 'identitiesOnly' | 'loginAdvice'>;

/** Sorts the identity files into keys that can be used as they are, and keys that only an agent can use. */
export async function readIdentities(
  local: Host,
  { identityFiles, identitiesOnly, agent }: SshSettings,
): Promise<Identities> {
  const privateKeys: Buffer[] = [];
  const preferredAgentKeys: string[] = [];
  const advice: string[] = [];

  for (const file of identityFiles.filter((file) => existsSync(file) || existsSync(`${file}.pub`))) {
    try {
      const text = await readFile(file);
      const key = ssh2.utils.parseKey(text);
      if (key instanceof Error) throw key;
      if (!key.isPrivateKey()) throw new Error('it is a public key');
      privateKeys.push(text);
    } catch (error) {
      const problem = /encrypted/i.test(messageOf(error)) ? 'is encrypted' : `cannot be used (${messageOf(error)})`;
      const fix = `${agent ? '' : 'start an agent with `eval "$(ssh-agent)"` and '}run \`${shellLine(['ssh-add', file])}\``;
      advice.push(`${file} ${problem}; ${fix}`);
      // The public half can be read without the passphrase.
      const { stdout } = await local.run(['ssh-keygen', '-l', '-f', existsSync(file) ? file : `${file}.pub`], {
        mayFail: true,
      });
      preferredAgentKeys.push(...(/SHA256:\S+/.exec(stdout) ?? []));
    }
  }
  advice.push('name the right key with IdentityFile in ~/.ssh/config, or install yours with ssh-copy-id');
  return { privateKeys, agent, preferredAgentKeys, identitiesOnly, loginAdvice: advice.join('\n  ') };
}
