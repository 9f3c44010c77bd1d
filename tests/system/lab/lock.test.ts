import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { localHost } from '../../../harness/host/local.js';
import { holdLock } from '../../../harness/host/lock.js';
import { never, tempFolder } from '../../unit/run/helpers.js';

function ownHost() {
  const host = localHost();
  onTestFinished(() => host.close());
  return host;
}

describe('a lock', () => {
  const lockFile = () => path.join(tempFolder(), 'lock');
  const isFree = async (file) =>
    (await localHost().run(['flock', '--nonblock', file, 'true'], { mayFail: true })).code === 0;

  test('goes to the next only when it is given up', async () => {
    const [file, host, order] = [lockFile(), ownHost(), []];
    const unlock = await holdLock(host, file, { signal: never() });
    const next = holdLock(host, file, { signal: never() }).finally(() => order.push('taken'));
    expect(await isFree(file)).toBe(false);
    order.push('given up');
    await unlock();
    const unlockNext = await next;
    await unlockNext();
    expect([order, await isFree(file)]).toEqual([['given up', 'taken'], true]);
  });

  test('that is shared lasts until its last holder leaves', async () => {
    const [file, host] = [lockFile(), ownHost()];
    const [first, second] = await Promise.all(
      [1, 2].map(() => holdLock(host, file, { shared: true, signal: never() })),
    );
    await first();
    expect(await isFree(file)).toBe(false);
    await second();
    expect(await isFree(file)).toBe(true);
  });

  test('is still held after an interruption, which ends only the wait for it', async () => {
    const [file, host, stop, reason] = [lockFile(), ownHost(), new AbortController(), new Error('interrupted')];
    await holdLock(host, file, stop);
    const waiting = holdLock(host, file, stop);
    stop.abort(reason);
    await expect(waiting).rejects.toBe(reason);
    expect(await isFree(file)).toBe(false);
  });

  test('goes with the connection of its holder', async () => {
    const [file, host] = [lockFile(), ownHost()];
    await holdLock(host, file, { signal: never() });
    await host.close();
    await expect(holdLock(ownHost(), file, { signal: never() })).resolves.toBeInstanceOf(Function);
  });

  test('in a folder that is not there is an error', async () => {
    await expect(holdLock(ownHost(), `${lockFile()}/lock`, { signal: never() })).rejects.toThrow('flock');
  });
});
