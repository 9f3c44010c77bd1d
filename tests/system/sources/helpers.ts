import { once } from 'node:events';
import http from 'node:http';
import { onTestFinished, vi } from 'vitest';

/** Waits until the assertions hold. */
export const eventually = (assertions) => vi.waitFor(assertions, { timeout: 60_000, interval: 20 });

/** An HTTP server on loopback that lasts for one test. */
export async function serve(handler) {
  const server = http.createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(async () => void (await stop()));
  const { port } = server.address();
  return { port, stop, restart: () => once(server.listen(port, '127.0.0.1'), 'listening') };
}

/** Runs a source until the test stops it or ends. */
export function record(source) {
  const [observations, entries, messages, past, stopper] = [[], [], [], [], new AbortController()];
  const running = source({
    signal: stopper.signal,
    now: Date.now,
    emit: (observation) => observations.push(observation),
    log(_file, logged, when) {
      entries.push(...logged);
      (when === 'before' ? past : messages).push(...logged.map(({ message }) => message));
    },
  });
  const stop = () => (stopper.abort(), running);
  onTestFinished(stop);
  const gaps = () =>
    observations.filter(({ kind }) => kind === 'gap').map(({ state, filled }) => (filled ? 'filled' : state));
  return { observations, entries, messages, past, gaps, stop };
}
