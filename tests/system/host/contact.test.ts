import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, test, vi } from 'vitest';
import { ContactError } from '../../../harness/host/host.js';
import { sshHost } from '../../../harness/host/ssh.js';
import { sleep } from '../../../harness/support/wait.js';
import { allEnd, eventually, failureOf, listen, pidsIn, sh, startSshd, user } from './sshd.js';

// The tests of silence each wait out the real limit, so they all wait together.
vi.setConfig({ maxConcurrency: 20 });

const signal = new AbortController().signal;

async function setUp(onTestFinished, hypervisorConfig: string[] = []) {
  const [outer, inner] = await Promise.all([startSshd({ unix: true, config: hypervisorConfig }), startSshd()]);
  const echo = await listen((client) => client.pipe(client));
  const hypervisor = outer.host('hypervisor');
  const guest = inner.host('guest', { through: hypervisor });
  onTestFinished(async () => {
    await guest.close();
    await hypervisor.close();
    await Promise.all([outer.stop(), inner.stop(), echo.close()]);
  });

  /** Starts one call of each kind that lasts. */
  async function busy(host) {
    const file = path.join(outer.folder, `${host.name}.pid`);
    const run = failureOf(host.run(sh('echo partial; echo $$ >"$1"; exec sleep 600', file)));
    const stream = host.lines(sh('printf "%s\\nhalf a line" $$; exec sleep 600'), { signal });
    const pids = [...(await stream.next()).value, ...(await pidsIn(file))];
    const socket = await host.connect('127.0.0.1', echo.port);
    return { pids, failures: [run, failureOf(stream.next()), failureOf(text(socket))] };
  }
  return { outer, inner, echo, hypervisor, guest, busy };
}

/** Who each failure blames, or the failure itself if it is of another kind. */
async function blamed(failures) {
  const errors = await Promise.all(failures);
  return [...new Set(errors.map((error) => (error instanceof ContactError ? error.host : error)))];
}

describe.concurrent('contact', () => {
  test('a silent hypervisor is blamed for every call, on it and on its guests', async ({ expect, onTestFinished }) => {
    const { outer, inner, echo, hypervisor, guest, busy } = await setUp(onTestFinished);
    const started = await Promise.all([busy(hypervisor), busy(guest)]);
    const newcomer = inner.host('newcomer', { through: hypervisor });
    outer.stall();
    const failures = [
      ...started.flatMap((calls) => calls.failures),
      failureOf(newcomer.run(['true'])),
      ...[hypervisor, guest].flatMap((host) => [
        failureOf(host.run(['true'], { timeoutMs: 100 })),
        failureOf(host.connect('127.0.0.1', echo.port, { timeoutMs: 100 })),
      ]),
    ];
    expect(await blamed(failures)).toEqual(['hypervisor']);
    outer.recover();
    await allEnd(started.flatMap((calls) => calls.pids));
    expect((await guest.run(['echo', 'back'])).stdout).toBe('back\n');
  });

  test('a paused guest is blamed, and not its hypervisor', async ({ expect, onTestFinished }) => {
    const { inner, hypervisor, guest, busy } = await setUp(onTestFinished);
    const { failures } = await busy(guest);
    inner.stall();
    const whileConnecting = failureOf(inner.host('guest', { through: hypervisor }).run(['true'], { timeoutMs: 100 }));
    expect(await blamed([...failures, whileConnecting])).toEqual(['guest']);
    inner.recover();
    expect((await guest.run(['echo', 'back'])).stdout).toBe('back\n');
  });

  test('a short stall loses nothing, and a deadline inside it blames the link', async ({ expect, onTestFinished }) => {
    const { outer, echo, hypervisor, guest } = await setUp(onTestFinished);
    await guest.run(['true']);
    outer.stall();
    const patient = guest.run(['echo', 'late']);
    const hasty = failureOf(guest.run(['sleep', '600'], { timeoutMs: 100 }));
    const socket = hypervisor.connect('127.0.0.1', echo.port, { timeoutMs: 100 });
    const lengthOfStall = 6000;
    await sleep(lengthOfStall);
    outer.recover();
    expect((await patient).stdout).toBe('late\n');
    expect(await blamed([hasty])).toEqual(['hypervisor']);
    expect(await text((await socket).end('through'))).toBe('through');
  });

  test('a quiet command outlasts the limit on silence', async ({ expect, onTestFinished }) => {
    const { guest } = await setUp(onTestFinished);
    expect((await guest.run(['sleep', '19'])).code).toBe(0);
  });

  test('a dial that never ends is given up', async ({ expect }) => {
    const dial = () => new Promise<never>(() => {});
    const host = sshHost({ name: 'far', user, privateKeys: [], verifyKey() {}, dial });
    await expect(host.run(['true'])).rejects.toThrow('no contact with far: no answer in 15s');
  });

  test('a cut link blames the hypervisor, even if it is back at once', async ({ expect, onTestFinished }) => {
    const { outer, hypervisor, guest, busy } = await setUp(onTestFinished);
    const started = await Promise.all([busy(hypervisor), busy(guest)]);
    outer.cut();
    expect(await blamed(started.flatMap((calls) => calls.failures))).toEqual(['hypervisor']);
    await allEnd(started.flatMap((calls) => calls.pids));
    expect((await guest.run(['echo', 'back'])).stdout).toBe('back\n');
  });

  test('a guest that goes down is blamed until it returns', async ({ expect, onTestFinished }) => {
    const { inner, guest, busy } = await setUp(onTestFinished);
    const { failures, pids } = await busy(guest);
    inner.goDown();
    expect(await blamed(failures)).toEqual(['guest']);
    expect(await blamed([failureOf(guest.run(['true']))])).toEqual(['guest']);
    await allEnd(pids);
    inner.recover();
    expect((await guest.run(['echo', 'back'])).stdout).toBe('back\n');
  });

  test('the first machine that is away is blamed for a new connection', async ({ expect, onTestFinished }) => {
    const { outer, inner, guest } = await setUp(onTestFinished);
    await inner.stop();
    outer.goDown();
    expect(await blamed([failureOf(guest.run(['true']))])).toEqual(['hypervisor']);
    outer.recover();
    expect(await blamed([failureOf(guest.run(['true'])), failureOf(guest.connect('127.0.0.1', 1))])).toEqual(['guest']);
  });

  test('a hypervisor that forbids tunnels is blamed, with the fix', async ({ expect, onTestFinished }) => {
    const { guest } = await setUp(onTestFinished, ['AllowTcpForwarding no']);
    await expect(guest.run(['true'])).rejects.toThrow(/no contact with hypervisor: .*AllowTcpForwarding/);
  });

  test('a command that was cut off is not run again', async ({ expect, onTestFinished }) => {
    const { outer, hypervisor } = await setUp(onTestFinished);
    const file = path.join(outer.folder, 'starts');
    const failure = failureOf(hypervisor.run(sh('echo $$ >>"$1"; exec sleep 600', file)));
    const pids = await pidsIn(file);
    outer.cut();
    expect(await blamed([failure])).toEqual(['hypervisor']);
    await hypervisor.run(['true']);
    expect(await pidsIn(file)).toEqual(pids);
  });

  test('losing one connection spares the work on the others', async ({ expect, onTestFinished }) => {
    const { outer, echo, hypervisor } = await setUp(onTestFinished);
    const file = path.join(outer.folder, 'pid');
    const failure = failureOf(hypervisor.run(sh('echo $$ >"$1"; exec sleep 600', file)));
    await pidsIn(file);
    const socket = await hypervisor.connect('127.0.0.1', echo.port);
    outer.cutOldest();
    expect(await blamed([failure])).toEqual(['hypervisor']);
    expect(await text(socket.end('still here'))).toBe('still here');
    await eventually(() => expect(outer.connections()).toBe(0));
  });

  test.for(['upload', 'download'])('a cut %s never appears', async (direction, { expect, onTestFinished }) => {
    const { outer, hypervisor } = await setUp(onTestFinished);
    const [from, folder] = [path.join(outer.folder, 'large'), path.join(outer.folder, 'copies')];
    fs.writeFileSync(from, '');
    fs.truncateSync(from, 2 ** 32);
    const failure = failureOf(hypervisor[direction](from, `${folder}/large`));
    await eventually(() => expect(fs.readdirSync(folder)).toHaveLength(1));
    outer.cut();
    expect(await blamed([failure])).toEqual(['hypervisor']);
    expect(fs.readdirSync(folder)).not.toContain('large');
  });

  test('a peer that is no sshd is a loss of contact', async ({ expect, onTestFinished }) => {
    const { inner, hypervisor } = await setUp(onTestFinished);
    const garbler = await listen((client) => client.end(`SSH-2.0-garbler\r\n${'\xff'.repeat(4096)}`));
    onTestFinished(() => garbler.close());
    const guest = inner.host('guest', { via: { host: hypervisor, address: '127.0.0.1', port: garbler.port } });
    expect(await blamed([failureOf(guest.run(['true']))])).toEqual(['guest']);
  });

  test('a pinned host refuses any other key', async ({ expect, onTestFinished }) => {
    const { outer, inner } = await setUp(onTestFinished);
    const impostor = outer.host('lab', { hostKey: inner.pin.hostKey });
    await expect(impostor.run(['true'])).rejects.toThrow(/no contact with lab: it shows the host key SHA256:/);
  });

  test('connects lazily, and closing a guest leaves its hypervisor', async ({ expect, onTestFinished }) => {
    const { outer, inner, echo, hypervisor, guest } = await setUp(onTestFinished);
    expect(outer.accepted()).toBe(0);
    await guest.run(['true']);
    await guest.close();
    await eventually(() => expect(inner.connections()).toBe(0));
    await once((await hypervisor.connect('127.0.0.1', echo.port)).end('hello'), 'data');
    expect(outer.accepted()).toBe(1);
  });

  test('works within a lower MaxSessions', async ({ expect, onTestFinished }) => {
    const { hypervisor } = await setUp(onTestFinished, ['MaxSessions 1']);
    const numbers = Array.from({ length: 30 }, (_, index) => String(index));
    const results = await Promise.all(numbers.map((number) => hypervisor.run(['printf', number])));
    expect(results.map((result) => result.stdout)).toEqual(numbers);
  });

  test('survives new session keys in mid-copy', async ({ expect, onTestFinished }) => {
    const { outer, hypervisor } = await setUp(onTestFinished, ['RekeyLimit 1M']);
    const [content, file] = [randomBytes(8_000_000), path.join(outer.folder, 'file')];
    fs.writeFileSync(file, content);
    await hypervisor.upload(file, `${file}.up`);
    await hypervisor.download(`${file}.up`, `${file}.down`);
    expect(fs.readFileSync(`${file}.down`).equals(content)).toBe(true);
  });
});
