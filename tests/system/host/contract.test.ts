import { spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { getEventListeners, once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { maxLineLength, maxOutputBytes } from '../../../harness/host/command.js';
import { readText, writeText } from '../../../harness/host/files.js';
import { CommandError, UnreachableError } from '../../../harness/host/host.js';
import { localHost } from '../../../harness/host/local.js';
import { forwardPort } from '../../../harness/host/tunnel.js';
import { TimeoutError } from '../../../harness/support/wait.js';
import { allEnd, eventually, failureOf, isRunning, listen, pidsIn, sh, startSshd, unusedPort } from './sshd.js';

const never = new AbortController().signal;
const awkward = ['', ' ', "it's", '"$(id)"', '`id`', '-n', 'a\nb', '\\n', '*', '~', '$HOME', 'é☃', 'a=b', '!x', '#'];

let hypervisorSshd, guestSshd, hypervisor;
beforeAll(async () => {
  hypervisorSshd = await startSshd({ unix: true });
  guestSshd = await startSshd();
  hypervisor = hypervisorSshd.host('hypervisor');
});
afterAll(async () => {
  await hypervisor.close();
  await Promise.all([hypervisorSshd.stop(), guestSshd.stop()]);
});

const fresh = () => path.join(hypervisorSshd.folder, randomUUID());

async function allLines(batches) {
  const lines: string[] = [];
  for await (const batch of batches) for (const line of batch) lines.push(line);
  return lines;
}

async function serve(onClient) {
  const server = await listen(onClient);
  onTestFinished(() => server.close());
  return server;
}

/** A listener that accepts nobody and whose queue is full, so that the kernel drops further attempts unanswered. */
async function deafPort() {
  const program = `const server = net.createServer().listen({ host: '127.0.0.1', port: 0, backlog: 1 }, () => {
    fs.writeSync(1, String(server.address().port));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300000);
  })`;
  const listener = spawn(process.execPath, ['-e', program]);
  const port = Number(String((await once(listener.stdout, 'data'))[0]));
  const queued = [0, 1].map(() => net.connect(port, '127.0.0.1'));
  onTestFinished(() => {
    queued.forEach((socket) => socket.destroy());
    listener.kill();
  });
  await Promise.all(queued.map((socket) => once(socket, 'connect')));
  return port;
}

describe.each([
  ['the local host', () => localHost()],
  ['a host over SSH', () => hypervisorSshd.host('hypervisor')],
  ['a guest behind a hypervisor', () => guestSshd.host('guest', { through: hypervisor })],
])('%s', (_, open) => {
  let host;
  beforeAll(() => void (host = open()));
  afterAll(() => host.close());

  describe('run', () => {
    test('gives both outputs and the exit code', async () => {
      const result = await host.run(sh('echo out; printf err >&2; exit 3'), { mayFail: true });
      expect(result).toEqual({ code: 3, stdout: 'out\n', stderr: 'err' });
    });

    test('throws for a failure, with the command and its last words', async () => {
      const error = await failureOf(host.run(sh('echo broken >&2; exit 3')));
      expect(error).toBeInstanceOf(CommandError);
      expect(error.message).toBe(`on ${host.name}, exit 3: sh -c 'echo broken >&2; exit 3' sh\n  broken`);
      await expect(host.run(['no-such-program'])).rejects.toThrow('exit 127 (command not found)');
      expect((await host.run(sh('kill -9 $$'), { mayFail: true })).code).toBe(137);
    });

    test('passes arguments intact, to programs and not builtins', async () => {
      expect((await host.run(['printf', '%s\\0', ...awkward])).stdout.split('\0')).toEqual([...awkward, '']);
      expect((await host.run(['echo', 'a\\nb'])).stdout).toBe('a\\nb\n');
      await expect(host.run(['echo', 'a\0b'])).rejects.toThrow('holds a NUL');
      await expect(host.run([])).rejects.toThrow('empty command');
    });

    test('passes input intact, and an empty one by default', async () => {
      const [input, file] = [randomBytes(3_000_000), fresh()];
      await host.run(sh('cat >"$1"', file), { input });
      expect(fs.readFileSync(file).equals(input)).toBe(true);
      expect((await host.run(['cat'])).stdout).toBe('');
      expect(await host.run(['true'], { input })).toEqual({ code: 0, stdout: '', stderr: '' });
    });

    test('keeps characters whole across chunks', async () => {
      const input = 'é☃😀'.repeat(50_000);
      expect((await host.run(['cat'], { input })).stdout === input).toBe(true);
    });

    test('leaves the command no extra descriptor and no ignored signal', async () => {
      // A shell script can open only 0 to 9, and ls opens one itself. Higher ones come from whoever started the tests.
      expect((await host.run(['ls', '/proc/self/fd'])).stdout.match(/^\d$/gm)).toEqual(['0', '1', '2', '3']);
      const ignored = /SigIgn:\s*(\w+)/.exec((await host.run(['cat', '/proc/self/status'])).stdout)![1];
      const interruptAndTerminate = 0x4002n;
      expect(BigInt(`0x${ignored}`) & interruptAndTerminate).toBe(0n);
    });

    test('ends a command that writes without end', async () => {
      await expect(host.run(['head', '-c', String(maxOutputBytes + 1), '/dev/zero'])).rejects.toThrow(
        'more than 64MiB',
      );
    });

    test('times out, and ends the command', async () => {
      const file = fresh();
      const error = await failureOf(host.run(sh('echo $$ >"$1"; exec sleep 600', file), { timeoutMs: 200 }));
      expect(error).toBeInstanceOf(TimeoutError);
      expect(error.message).toContain(`waited 200ms for sh -c`);
      // On a busy machine the deadline can come before the command has started.
      if (fs.existsSync(file) && fs.statSync(file).size > 0) await allEnd(await pidsIn(file));
    });

    test.concurrent.for([
      ['and its children', 'sleep 600 & echo $$ $! >"$1"; wait', undefined],
      ['that does not read its input', 'sleep 600 & echo $$ $! >"$1"; wait', Buffer.alloc(3_000_000)],
      ['that is stopped', 'echo $$ >"$1"; kill -STOP $$', undefined],
      ['that ignores SIGTERM', 'trap "" TERM; sleep 600 & echo $$ $! >"$1"; wait', undefined],
      ['with a child in another process group', `timeout 600 sh -c 'echo $$ >"$0"; exec sleep 600' "$1"`, undefined],
      ['that has exited but left a child on its output', 'sleep 600 2>/dev/null & echo $! >"$1"', undefined],
    ])('an abort ends a command %s', async ([, script, input], { expect }) => {
      const [file, controller, reason] = [fresh(), new AbortController(), new Error('enough')];
      const failure = failureOf(host.run(sh(script, file), { input, signal: controller.signal }));
      const pids = await pidsIn(file);
      controller.abort(reason);
      expect(await failure).toBe(reason);
      await allEnd(pids);
    });

    test('an aborted command gets time to tidy up', async () => {
      const [file, controller] = [fresh(), new AbortController()];
      const script = `exec 2>/dev/null; trap 'sleep 0.3; rm "$1"; exit' TERM; echo $$ >"$1"; while :; do sleep 0.1; done`;
      const failure = failureOf(host.run(sh(script, file), { signal: controller.signal }));
      const pids = await pidsIn(file);
      controller.abort('enough');
      expect(await failure).toBe('enough');
      await allEnd(pids);
      expect(fs.existsSync(file)).toBe(false);
    });

    test('starts nothing under a signal that has aborted', async () => {
      const file = fresh();
      await expect(host.run(['touch', file], { signal: AbortSignal.abort('early') })).rejects.toBe('early');
      await host.run(['true']);
      expect(fs.existsSync(file)).toBe(false);
    });

    test('neither waits for a daemon nor ends it', async () => {
      const other = open();
      const pid = Number((await other.run(sh('setsid sleep 600 >/dev/null 2>&1 & echo $!'))).stdout);
      onTestFinished(() => void process.kill(pid));
      await other.close();
      await host.run(['true']);
      expect(isRunning(pid)).toBe(true);
    });

    test('serves many calls at once beside many streams, and leaves no listener on their signal', async () => {
      const controller = new AbortController();
      const { signal } = controller;
      const streams = Array.from({ length: 12 }, () => host.lines(sh('echo up; exec sleep 600'), { signal }));
      for (const first of await Promise.all(streams.map((stream) => stream.next())))
        expect(first.value).toEqual(['up']);
      const numbers = Array.from({ length: 50 }, (_, index) => String(index));
      const results = await Promise.all(numbers.map((number) => host.run(['printf', number], { signal })));
      expect(results.map((result) => result.stdout)).toEqual(numbers);
      await Promise.all(streams.map((stream) => stream.return()));
      expect(getEventListeners(signal, 'abort')).toEqual([]);
    });
  });

  describe('lines', () => {
    test('gives every line in order, the unfinished last one too', async () => {
      const lines = await allLines(host.lines(sh('seq 100000; printf "\\nlast"'), { signal: never }));
      expect(lines.join()).toBe([...Array.from({ length: 100_000 }, (_, index) => index + 1), '', 'last'].join());
    });

    test('gives the output of a failing command, and then throws', async () => {
      const stream = host.lines(sh('echo one; echo broken >&2; exit 4'), { signal: never });
      expect((await stream.next()).value).toEqual(['one']);
      await expect(stream.next()).rejects.toMatchObject({ result: { code: 4, stderr: 'broken\n' } });
    });

    test('cuts a very long line and goes on', async () => {
      const lines = await allLines(host.lines(sh('head -c 3000000 /dev/zero; echo; echo next'), { signal: never }));
      expect(lines.map((line) => line.length)).toEqual([maxLineLength + ' [cut]'.length, 4]);
    });

    test('holds the command back while nobody reads', async () => {
      const file = fresh();
      const stream = host.lines(sh('echo go; head -c 20000000 /dev/zero; touch "$1"', file), { signal: never });
      await stream.next();
      await host.run(['head', '-c', '30000000', '/dev/zero']);
      expect(fs.existsSync(file)).toBe(false);
      await allLines(stream);
      expect(fs.existsSync(file)).toBe(true);
    });

    test('leaving the loop ends the command', async () => {
      const pids: number[] = [];
      for await (const [line] of host.lines(sh('echo $$; exec sleep 600'), { signal: never })) {
        pids.push(Number(line));
        break;
      }
      expect(pids).toHaveLength(1);
      await allEnd(pids);
    });

    test('an abort ends the command even while the reader is away', async () => {
      const [controller, reason] = [new AbortController(), new Error('enough')];
      const stream = host.lines(sh('echo $$; exec sleep 600'), { signal: controller.signal });
      const { value } = await stream.next();
      controller.abort(reason);
      await allEnd(value);
      await expect(stream.next()).rejects.toBe(reason);
    });
  });

  describe.each(['upload', 'download'])('%s', (direction) => {
    test.each([0, 5, 128 * 1024, 5_000_001])('copies %i bytes with their mode, over what was there', async (size) => {
      const [content, from, folder] = [randomBytes(size), fresh(), fresh()];
      const to = path.join(folder, 'new', `-it's $(a) \\file`);
      fs.writeFileSync(from, 'older', { mode: 0o700 });
      await host[direction](from, to);
      fs.writeFileSync(from, content);
      await host[direction](from, to);
      expect(fs.readFileSync(to).equals(content)).toBe(true);
      expect(fs.statSync(to).mode & 0o777).toBe(0o700);
      expect(fs.readdirSync(path.dirname(to))).toHaveLength(1);
    });

    test('copies a file whose stated size is wrong', async () => {
      const to = fresh();
      await host[direction]('/proc/version', to);
      expect(fs.readFileSync(to, 'utf8')).toBe(fs.readFileSync('/proc/version', 'utf8'));
    });

    test('names a file that is missing', async () => {
      const from = fresh();
      await expect(host[direction](from, fresh())).rejects.toThrow(
        new RegExp(`cannot copy ${from}.*no such file`, 'i'),
      );
    });

    test('leaves only the old file when it is aborted', async () => {
      const [from, folder, controller] = [fresh(), fresh(), new AbortController()];
      fs.writeFileSync(from, '');
      fs.truncateSync(from, 2 ** 32);
      fs.mkdirSync(folder);
      fs.writeFileSync(`${folder}/file`, 'old');
      const failure = failureOf(host[direction](from, `${folder}/file`, { signal: controller.signal }));
      await eventually(() => expect(fs.readdirSync(folder)).toHaveLength(2));
      controller.abort('enough');
      expect(await failure).toBe('enough');
      expect(fs.readdirSync(folder)).toEqual(['file']);
      expect(fs.readFileSync(`${folder}/file`, 'utf8')).toBe('old');
    });
  });

  describe('text files', () => {
    test('are written with their folders and mode, and read back', async () => {
      const file = path.join(fresh(), 'a b', `-it's $(x)`);
      await writeText(host, file, awkward.join('\n'), { mode: 0o400 });
      expect(await readText(host, file)).toBe(awkward.join('\n'));
      await writeText(host, file, '');
      expect(await readText(host, file)).toBe('');
      expect(fs.statSync(file).mode & 0o777).toBe(0o400);
      expect(fs.readdirSync(path.dirname(file))).toHaveLength(1);
    });

    test('get the usual mode when none is given', async () => {
      const [file, usual] = [fresh(), fresh()];
      await writeText(host, file, 'text');
      await host.run(['touch', usual]);
      expect(fs.statSync(file).mode).toBe(fs.statSync(usual).mode);
    });

    test('fail without showing the text or leaving it behind', async () => {
      const folder = fresh();
      fs.mkdirSync(`${folder}/taken`, { recursive: true });
      const error = await failureOf(writeText(host, `${folder}/taken`, 'hunter2'));
      expect(error).toBeInstanceOf(CommandError);
      expect(error.message).toContain(`write-file.sh ${folder}/taken`);
      expect(error.message).not.toContain('hunter2');
      expect(fs.readdirSync(folder, { recursive: true })).toEqual(['taken']);
      await expect(readText(host, `${folder}/missing`)).rejects.toBeInstanceOf(CommandError);
    });
  });

  describe('connections', () => {
    test('carry bytes both ways, also after our side has ended', async () => {
      const { port } = await serve((client) => client.pipe(client));
      const content = randomBytes(5_000_000);
      const socket = await host.connect('127.0.0.1', port);
      expect((await buffer(socket.end(content))).equals(content)).toBe(true);
    });

    test('close at the far end when they are destroyed', async () => {
      const server = await serve((client) => client.pipe(client));
      const socket = await host.connect('127.0.0.1', server.port);
      await eventually(() => expect(server.clients.size).toBe(1));
      await once(socket.destroy(), 'close');
      await eventually(() => expect(server.clients.size).toBe(0));
    });

    test('to a port that refuses are unreachable', async () => {
      await expect(host.connect('127.0.0.1', await unusedPort())).rejects.toBeInstanceOf(UnreachableError);
    });

    test('to a port that does not answer are unreachable', async () => {
      const port = await deafPort();
      const error = await failureOf(host.connect('127.0.0.1', port, { timeoutMs: 100 }));
      expect(error).toBeInstanceOf(UnreachableError);
      expect(error.message).toBe(`${host.name} cannot reach 127.0.0.1:${port}: no answer in 100ms`);
    });

    test('a forwarded port serves many clients, on 127.0.0.1 only, until it is closed', async () => {
      const server = await serve((client) => client.pipe(client));
      const forwarded = await forwardPort(host, '127.0.0.1', server.port);
      const words = Array.from({ length: 20 }, () => randomUUID());
      const dial = (address = '127.0.0.1') => net.connect(forwarded.port, address);
      expect(await Promise.all(words.map((word) => text(dial().end(word))))).toEqual(words);
      await expect(once(dial('127.0.0.2'), 'connect')).rejects.toThrow('ECONNREFUSED');

      const idle = dial();
      idle.write('hello');
      await once(idle, 'data');
      await Promise.all([once(idle, 'close'), forwarded.close()]);
      await eventually(() => expect(server.clients.size).toBe(0));
      await expect(once(dial(), 'connect')).rejects.toThrow('ECONNREFUSED');
    });

    test('a forwarded port resets a client when the far end refuses', async () => {
      const forwarded = await forwardPort(host, '127.0.0.1', await unusedPort());
      onTestFinished(() => forwarded.close());
      await expect(text(net.connect(forwarded.port, '127.0.0.1'))).rejects.toThrow('ECONNRESET');
    });
  });

  test('closing ends what is in flight, and refuses further calls', async () => {
    const [other, file] = [open(), fresh()];
    const { port } = await serve((client) => client.pipe(client));
    const inFlight = [
      failureOf(text(await other.connect('127.0.0.1', port))),
      failureOf(other.run(sh('echo $$ >"$1"; exec sleep 600', file))),
    ];
    const pids = await pidsIn(file);
    await other.close();
    const later = [
      other.run(['true']),
      allLines(other.lines(['true'], { signal: never })),
      other.upload(file, fresh()),
      other.connect('127.0.0.1', port),
      other.interact(['true']),
    ].map(failureOf);
    for (const error of await Promise.all([...inFlight, ...later])) expect(error.message).toContain('has been closed');
    await allEnd(pids);
  });
});
