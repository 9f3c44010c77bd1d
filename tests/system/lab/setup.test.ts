import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { setupScript } from '../../../harness/lab/packages.js';
import { tempFolder } from '../../unit/run/helpers.js';

const needed = ['mmdebstrap', 'mke2fs', 'setpriv', 'ssh-keygen'];
const allButOne = needed.slice(1);

/** Runs the script on a machine that has only these programs, each of which notes how it was called. */
function setUp(programs, { uid = 0, flags = [], failing = 'nothing' } = {}) {
  const dir = tempFolder();
  const note = `printf '%s\\n' "\${0##*/} $*" >>${dir}/calls; [ "$1" != ${failing} ]`;
  const bodies = { ...Object.fromEntries(programs.map((name) => [name, note])), id: `echo ${uid}`, env: 'shift; "$@"' };
  for (const [name, body] of Object.entries(bodies))
    writeFileSync(`${dir}/${name}`, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  // The script also looks in sbin and for a keyring, and this machine's must not count.
  const machine = `command() { [ -e "${dir}/$2" ]; }; [() { [[ $2 = /usr/share/keyrings/* ]] || builtin [ "$@"; }`;
  const { status, stdout, stderr } = spawnSync('/bin/bash', ['-c', `${machine}; . "$0"`, setupScript, ...flags], {
    env: { PATH: dir },
    stdio: ['ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
  });
  const calls = existsSync(`${dir}/calls`) ? readFileSync(`${dir}/calls`, 'utf8').trim().split('\n') : [];
  return { status, stdout, stderr, calls };
}

test('with nothing missing it does and says nothing', () => {
  expect(setUp([...needed, 'apt-get'])).toEqual({ status: 0, stdout: '', stderr: '', calls: [] });
});

test('--missing only lists the packages', () => {
  expect(setUp(['mke2fs', 'setpriv', 'apt-get'], { flags: ['--missing'] })).toEqual({
    status: 0,
    stdout: 'mmdebstrap openssh-client\n',
    stderr: '',
    calls: [],
  });
});

test('root is told what is installed, and sudo is not used', () => {
  expect(setUp([...allButOne, 'apt-get', 'sudo'])).toEqual({
    status: 0,
    stdout: '',
    stderr: 'Installing with apt-get: mmdebstrap\n',
    calls: ['apt-get update -qq', expect.stringMatching(/^apt-get install .* mmdebstrap$/)],
  });
});

test('another user goes through sudo', () => {
  expect(setUp([...allButOne, 'apt-get', 'sudo'], { uid: 1000 })).toMatchObject({
    status: 0,
    calls: ['sudo apt-get update -qq', expect.stringMatching(/^sudo .*apt-get install .* mmdebstrap$/)],
  });
});

test('lists that cannot be updated do not stop it, and a failed install does', () => {
  const statusWith = (failing) => setUp([...allButOne, 'apt-get'], { failing }).status;
  expect([statusWith('update'), statusWith('install')]).toEqual([0, 1]);
});

test('a system without apt-get is told what it needs', () => {
  expect(setUp(allButOne)).toMatchObject({ status: 3, stderr: expect.stringContaining('equivalents of: mmdebstrap') });
});

test('an unknown flag installs nothing', () => {
  expect(setUp(['apt-get'], { flags: ['--mising'] })).toMatchObject({ status: 2, calls: [] });
});
