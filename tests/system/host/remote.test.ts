import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { remoteHost } from '../../../harness/host/remote.js';
import { UsageError } from '../../../harness/support/errors.js';
import { eventually, failureOf, makeKey, startSshd, tempFolder, user } from './sshd.js';

let sshd, home;
beforeAll(async () => void (sshd = await startSshd({ hostKeyTypes: ['ed25519', 'ecdsa', 'rsa'] })));
afterAll(() => sshd.stop());
beforeEach(() => {
  home = tempFolder();
  sshd.authorize(sshd.key);
  write('id_ed25519', sshd.key.private);
  write('known_hosts', entry(sshd));
  configure();
  return () => fs.rmSync(home, { recursive: true });
});

const inSsh = (name) => path.join(home, '.ssh', name);
const entry = (server, key = server.hostKeys[0]) => `[127.0.0.1]:${server.port} ${key.public}`;
const address = (server) => `ssh://${user}@127.0.0.1:${server.port}`;
const alias = (name, server) => `Host ${name}\n HostName 127.0.0.1\n Port ${server.port}`;
const configure = (...lines) => write('config', ...lines, 'Host *', 'GlobalKnownHostsFile /dev/null');

function write(name, ...lines) {
  fs.mkdirSync(path.dirname(inSsh(name)), { recursive: true });
  fs.writeFileSync(inSsh(name), `${lines.join('\n')}\n`, { mode: 0o600 });
}

/** The folder of the sshd that the address leads to. */
async function landing(url = address(sshd), env = {}) {
  const host = await remoteHost(url, { home, env });
  try {
    return (await host.run(['printenv', 'HOME'])).stdout.trim();
  } finally {
    await host.close();
  }
}

async function startAgent(...files) {
  const env = { SSH_AUTH_SOCK: path.join(home, 'agent') };
  const agent = spawn('ssh-agent', ['-D', '-a', env.SSH_AUTH_SOCK]);
  onTestFinished(() => void agent.kill());
  await once(agent.stdout, 'data');
  execFileSync('ssh-add', ['-q', ...files], { env: { ...process.env, ...env } });
  return env;
}

async function startJump() {
  const jump = await startSshd();
  jump.authorize(sshd.key);
  fs.appendFileSync(inSsh('known_hosts'), `${entry(jump)}\n`);
  onTestFinished(() => jump.stop());
  return jump;
}

describe('the configuration', () => {
  test('gives an alias its address, user and key, through patterns, includes and tokens', async () => {
    fs.rmSync(inSsh('id_ed25519'));
    write(`my keys/${user}@127.0.0.1`, sshd.key.private);
    write('conf.d/hv.conf', alias('hv* !hv9', sshd), `User ${user}`, 'IdentityFile "~/.ssh/my keys/%r@%h"');
    configure('Include conf.d/*.conf');
    expect(await landing('ssh://hv1')).toBe(sshd.folder);
  });

  test('yields to the user and port in the address', async () => {
    configure('Host hv', 'HostName 127.0.0.1', 'User nobody', 'Port 1');
    expect(await landing(`ssh://${user}@hv:${sshd.port}`)).toBe(sshd.folder);
  });

  test.each([
    ['Colour blue', /line 1: Bad configuration option: colour/],
    ['ProxyCommand true', /ProxyCommand, which is not supported/],
    ['Host a\nProxyJump b\nHost b 127.0.0.1\nProxyJump a', /go round in a circle/],
  ])('is bad usage with %j', async (line, message) => {
    configure(line);
    const error = await failureOf(remoteHost(address(sshd), { home, env: {} }));
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  });
});

describe('ProxyJump', () => {
  test.each(['a list', 'a chain'])('goes through each hop of %s, and closes them all', async (form) => {
    const [first, second] = [await startJump(), await startJump()];
    const jumps =
      form === 'a list'
        ? [`ProxyJump first,${user}@127.0.0.1:${second.port}`]
        : ['ProxyJump second', alias('second', second), 'ProxyJump first'];
    configure(alias('hv', sshd), ...jumps, alias('first', first));
    expect(await landing('ssh://hv')).toBe(sshd.folder);
    expect([first.accepted(), second.accepted()]).toEqual([1, 1]);
    await eventually(() => expect([first.connections(), second.connections()]).toEqual([0, 0]));
  });

  test('checks the key of a hop, and names it', async () => {
    const jump = await startJump();
    write('known_hosts', entry(sshd));
    configure(alias('hv', sshd), 'ProxyJump gate', alias('gate', jump));
    await expect(landing('ssh://hv')).rejects.toThrow(/no contact with ssh:\/\/gate: its host key .* is not in/);
  });
});

describe('known_hosts', () => {
  test('may be hashed', async () => {
    execFileSync('ssh-keygen', ['-H', '-f', inSsh('known_hosts')], { stdio: 'ignore' });
    expect(fs.readFileSync(inSsh('known_hosts'), 'utf8')).not.toContain('127.0.0.1');
    expect(await landing()).toBe(sshd.folder);
  });

  test.each([
    ['ECDSA', 1],
    ['RSA', 2],
  ])('may hold only the %s key', async (_, index) => {
    write('known_hosts', entry(sshd, sshd.hostKeys[index]));
    expect(await landing()).toBe(sshd.folder);
  });

  test('may hold the name without its port', async () => {
    write('known_hosts', `127.0.0.1 ${sshd.hostKeys[0].public}`);
    expect(await landing()).toBe(sshd.folder);
  });

  test('may be elsewhere, and hold the key under HostKeyAlias', async () => {
    write('known_hosts', '');
    write('other hosts', `rack-3 ${sshd.hostKeys[0].public}`);
    configure('HostKeyAlias rack-3', `UserKnownHostsFile ${inSsh('missing')} "${inSsh('other hosts')}"`);
    expect(await landing()).toBe(sshd.folder);
  });

  test('an unknown key is refused with its fingerprint and the fix, whatever StrictHostKeyChecking says', async () => {
    fs.rmSync(inSsh('known_hosts'));
    configure('StrictHostKeyChecking no');
    const fingerprint = String(execFileSync('ssh-keygen', ['-l', '-f', sshd.hostKeys[0].file])).split(' ')[1];
    const { message } = await failureOf(landing());
    expect(message).toContain(`its host key ${fingerprint} is not in ${inSsh('known_hosts')}`);
    expect(message).toContain(`run \`ssh ${address(sshd)}\``);
  });

  test('a changed key is refused with a command that removes the old one', async () => {
    write('known_hosts', entry(sshd, sshd.key));
    const { message } = await failureOf(landing());
    expect(message).toContain('has changed');
    execFileSync('sh', ['-c', /`(ssh-keygen .*?)`/.exec(message)![1]], { stdio: 'ignore' });
    expect(fs.readFileSync(inSsh('known_hosts'), 'utf8')).toBe('');
  });

  test('a revoked key is refused although it is also listed', async () => {
    write('known_hosts', entry(sshd), `@revoked * ${sshd.hostKeys[0].public}`);
    await expect(landing()).rejects.toThrow('is revoked');
  });

  test('an authority is not taken for the key itself', async () => {
    write('known_hosts', `@cert-authority * ${sshd.hostKeys[0].public}`);
    await expect(landing()).rejects.toThrow('certificate authority');
  });
});

describe('logging in', () => {
  test('tries each key, RSA too', async () => {
    makeKey(inSsh('wrong'));
    sshd.authorize(makeKey(inSsh('right'), { type: 'rsa' }));
    configure('IdentityFile ~/.ssh/wrong', 'IdentityFile %d/.ssh/right');
    expect(await landing()).toBe(sshd.folder);
  });

  test('uses the agent, unless IdentitiesOnly or IdentityAgent rules it out', async () => {
    fs.rmSync(inSsh('id_ed25519'));
    const env = await startAgent(sshd.key.file);
    expect(await landing(address(sshd), env)).toBe(sshd.folder);
    for (const line of ['IdentitiesOnly yes', 'IdentityAgent none']) {
      configure(line);
      await expect(landing(address(sshd), env)).rejects.toThrow(`there is no usable key to log in as ${user}`);
    }
  });

  test.each(['yes', 'no'])('finds an encrypted key in a crowded agent, with IdentitiesOnly %s', async (only) => {
    const others = Array.from({ length: 7 }, (_, index) => makeKey(inSsh(`other-${index}`)).file);
    const env = await startAgent(...others, sshd.key.file);
    execFileSync('ssh-keygen', ['-p', '-a', '1', '-N', 'secret', '-f', inSsh('id_ed25519')]);
    configure(`IdentitiesOnly ${only}`);
    expect(await landing(address(sshd), env)).toBe(sshd.folder);
  });

  test('says what to do about an encrypted key with no agent', async () => {
    execFileSync('ssh-keygen', ['-p', '-a', '1', '-N', 'secret', '-f', inSsh('id_ed25519')]);
    const { message } = await failureOf(landing());
    expect(message).toContain(`${inSsh('id_ed25519')} is encrypted; start an agent`);
    expect(message).toContain(`ssh-add ${inSsh('id_ed25519')}`);
  });

  test('gets past an agent that is gone, and mentions it if nothing else works', async () => {
    const env = { SSH_AUTH_SOCK: path.join(home, 'gone') };
    expect(await landing(address(sshd), env)).toBe(sshd.folder);
    sshd.authorize();
    await expect(landing(address(sshd), env)).rejects.toThrow(
      /accepted no key .*\n.*the agent at .*gone did not answer/,
    );
  });
});
