import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { shellLine } from '../../../harness/support/text.js';
import { allEnd, pidsIn, sh, startSshd } from './sshd.js';

const program = [process.execPath, '--import', 'tsx', path.join(import.meta.dirname, 'program.ts')];

let sshd;
beforeAll(async () => void (sshd = await startSshd({ unix: true })));
afterAll(() => sshd.stop());

describe.concurrent.each(['local', 'ssh'])('a process that uses the %s host', (kind) => {
  function start(action, argv: string[] = [], [command, ...args] = program) {
    const via = { socketPath: path.join(sshd.folder, 'socket') };
    const pinned = kind === 'ssh' && { name: kind, ...sshd.pin, via };
    const env = { ...process.env, SCENE: JSON.stringify({ pinned, action, argv }) };
    const child = spawn(command, args, { env, detached: true });
    const outcome = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
    return { child, outcome: outcome.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
  }

  test('exits by itself after close, with work in flight', async ({ expect }) => {
    const stdout = `the connection to ${kind} has been closed\n`;
    expect(await start('close').outcome).toEqual({ code: 0, stdout, stderr: '' });
  });

  test('keeps Ctrl-C from its commands', async ({ expect }) => {
    const file = path.join(sshd.folder, `${kind}-interrupted`);
    const script = 'echo $$ >"$1"; while [ -e "$1" ]; do sleep 0.05; done; echo finished';
    const { child, outcome } = start('run', sh(script, file));
    await pidsIn(file);
    process.kill(-child.pid!, 'SIGINT');
    await once(child.stdout, 'readable');
    fs.rmSync(file);
    expect(await outcome).toEqual({ code: 0, stdout: 'interrupted\nfinished\n', stderr: '' });
  });

  test('leaves no command behind when it is killed', async () => {
    const file = path.join(sshd.folder, `${kind}-killed`);
    const { child } = start('run', sh('sleep 600 & echo $$ $! >"$1"; wait', file));
    const pids = await pidsIn(file);
    child.kill('SIGKILL');
    await allEnd(pids);
  });

  test('joins its pipes to a command', async ({ expect }) => {
    const { child, outcome } = start('interact', sh('cat; echo err >&2; exit 5'));
    child.stdin.end('a\nb');
    expect(await outcome).toEqual({ code: 5, stdout: 'a\nb', stderr: 'err\n' });
  });

  test('joins its terminal to a command', async ({ expect }) => {
    const inTerminal = ['script', '-qec', `stty rows 31 cols 97; ${shellLine(program)}`, '/dev/null'];
    const { outcome } = start('interact', sh('stty size; exit 5'), inTerminal);
    expect(await outcome).toMatchObject({ code: 5, stdout: expect.stringContaining('31 97') });
  });
});
