import { UsageError } from '../support/errors.js';
import { printable } from '../support/text.js';

/** What is left out comes from the SSH configuration. */
export interface Destination {
  readonly host: string;
  readonly user?: string;
  readonly port?: number;
}

const form = /^ssh:\/\/(?:(?<user>[^/]+)@)?(?:\[(?<ipv6>[\da-f:.]+)\]|(?<name>\w[\w.+-]*))(?::(?<port>\d+))?\/?$/i;

/** Reads `ssh://user@name:port`. Names reach `Match exec` lines as tokens, so they hold nothing that a shell obeys. */
export function parseSshUrl(url: string): Destination {
  const refuse = (problem: string): never => {
    const shown = printable(url.replace(/^((?:[\w+]+:\/\/)?[^:/]*):(?!\/\/).*@/s, '$1:***@'));
    throw new UsageError(`"${shown}" ${problem}; write it like ssh://user@name:22, where user and port are optional`);
  };
  const parts = form.exec(url)?.groups ?? refuse('is not an SSH address');
  const user = parts.user?.replace(/%40/g, '@');
  const port = parts.port === undefined ? undefined : Number(parts.port);
  if (user?.includes(':')) refuse('holds a password, and only keys are used');
  if (user !== undefined && !/^\w[\w.@+-]*$/.test(user)) refuse('has a user name that cannot be used');
  if (port !== undefined && (port < 1 || port > 65535)) refuse('has a port outside 1 to 65535');
  return { host: parts.ipv6 ?? parts.name ?? '', user, port };
}
