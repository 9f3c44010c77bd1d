import ssh2 from 'ssh2';
import { HarnessError } from '../support/errors.js';
import type { Host } from './host.js';
import { fingerprint } from './keys.js';
import { openSocket } from './socket.js';
import { sshHost } from './ssh.js';

export interface PinnedOptions {
  readonly name: string;
  readonly user: string;
  readonly privateKey: string | Buffer;
  /** An OpenSSH public key line. */
  readonly hostKey: string;
  /** Closing the pinned host leaves `via.host` open. */
  readonly via:
    { readonly socketPath: string } | { readonly host: Host; readonly address: string; readonly port?: number };
}

/** A machine whose keys we made ourselves: the lab, or a guest. The user's SSH settings play no part. */
export function pinnedHost({ name, user, privateKey, hostKey, via }: PinnedOptions): Host {
  const pinned = ssh2.utils.parseKey(hostKey);
  if (pinned instanceof Error) throw new HarnessError(`the host key of ${name} cannot be read: ${pinned.message}`);
  const expected = pinned.getPublicSSH();
  return sshHost({
    name,
    user,
    privateKeys: [privateKey],
    hostKeyTypes: [pinned.type],
    relayed: 'host' in via,
    dial: (signal) =>
      'host' in via
        ? via.host.connect(via.address, via.port ?? 22, { signal })
        : openSocket({ path: via.socketPath }, signal),
    verifyKey(key) {
      if (key.equals(expected)) return;
      throw new Error(
        `it shows the host key ${fingerprint(key)} and was given ${fingerprint(expected)}; another machine has its address, or it has made new keys`,
      );
    },
  });
}
