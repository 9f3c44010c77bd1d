import { expect, test } from 'vitest';
import { parseSettings } from '../../../harness/host/ssh-settings.js';

const account = { username: 'ann', uid: 1000, homedir: '/home/ann' };
const env = { SSH_AUTH_SOCK: '/run/agent', OTHER: '/run/other' };
const parse = (lines, home = account.homedir) =>
  parseSettings(['hostname hv1.test', 'user root', 'port 2222', ...lines].join('\n'), 'hv1', { home, env }, account);

test('expands the tokens in identity files', () => {
  const files = ['~/.ssh/%r@%h:%p', '%d/%n-%u-%i', '${OTHER}/100%%h~', 'none'];
  expect(parse(files.map((file) => `identityfile ${file}`)).identityFiles).toEqual([
    '/home/ann/.ssh/root@hv1.test:2222',
    '/home/ann/hv1-ann-1000',
    '/run/other/100%h~',
  ]);
});

test.each([
  [[], '/run/agent'],
  [['identityagent SSH_AUTH_SOCK'], '/run/agent'],
  [['identityagent $OTHER'], '/run/other'],
  [['identityagent ~/agent'], '/home/ann/agent'],
  [['identityagent none'], undefined],
])('finds the agent for %j', (lines, agent) => {
  expect(parse(lines).agent).toBe(agent);
});

test('looks for known hosts under the given home, and keeps spaces in paths', () => {
  const lines = ['userknownhostsfile /home/ann/.ssh/known_hosts /srv/our hosts', 'globalknownhostsfile none'];
  expect(parse(lines, '/ci').knownHostsFiles).toEqual(['/ci/.ssh/known_hosts', '/srv/our hosts']);
});

test('reads each hop of ProxyJump', () => {
  expect(parse(['proxyjump gate,ssh://%r@inner:23,[::1]:24']).jumps).toEqual([
    { host: 'gate' },
    { host: 'inner', user: 'root', port: 23 },
    { host: '::1', port: 24 },
  ]);
});
