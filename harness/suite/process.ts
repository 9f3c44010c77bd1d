import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { packagePath } from '../support/package.js';
import { SECOND } from '../support/units.js';
import { suiteEnvironment, type SuiteEnvironment } from './protocol.js';

export type SuiteStart = Omit<SuiteEnvironment, 'socket' | 'scratch' | 'kubeconfig'> & { readonly kubeconfig?: string };

export interface SuiteProcess {
  readonly kubeconfig: string;
  /** Settles when Playwright has exited, with how it did and the last of what it printed itself. */
  readonly exited: Promise<{ readonly code: number | null; readonly output: string }>;
  /** Ends Playwright and all that it started, and removes its files. */
  stop(): Promise<void>;
}

const graceMs = 3 * SECOND;

/** Starts Playwright on one suite. `accept` is given each connection of its runner and its workers. */
export async function spawnSuite(environment: SuiteStart, accept: (socket: net.Socket) => void): Promise<SuiteProcess> {
  // Only this user can enter the folder, and so reach the socket.
  const scratch = await mkdtemp(path.join(os.tmpdir(), 'virtsoak-'));
  const socket = path.join(scratch, 'socket');
  const { kubeconfig = path.join(scratch, 'kubeconfig'), grep } = environment;
  const server = net.createServer(accept).listen(socket);
  await once(server, 'listening');
  // A suite imports the copy of the package that runs it, wherever the suite's file is.
  const paths = {
    virtsoak: [packagePath('dist/harness/index.js')],
    'virtsoak/chromium': [packagePath('dist/harness/support/chromium.js')],
  };
  await writeFile(path.join(scratch, 'tsconfig.json'), JSON.stringify({ compilerOptions: { allowJs: true, paths } }));

  const cli = createRequire(import.meta.url).resolve('@playwright/test/cli');
  const args = [
    cli,
    'test',
    '--config',
    packagePath('dist/harness/suite/worker/config.js'),
    ...(grep === undefined ? [] : [`--grep=${grep}`]),
  ];
  const child = spawn(process.execPath, args, {
    // A group of its own, so that Ctrl-C reaches only the supervisor, and so that a hung worker can be killed.
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
    env: {
      ...process.env,
      // Playwright forces colour on its workers, and Node warns of having both. The supervisor strips the colours.
      NO_COLOR: undefined,
      NODE_DISABLE_COLORS: undefined,
      [suiteEnvironment]: JSON.stringify({ ...environment, socket, scratch, kubeconfig }),
    },
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-4000)));
  }
  const exited = once(child, 'exit').then(([code]) => ({ code: code as number | null, output }));
  const killGroup = (): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The group has already ended.
    }
  };

  return {
    kubeconfig,
    exited,
    async stop() {
      child.kill('SIGINT');
      const timer = setTimeout(killGroup, graceMs);
      await exited;
      clearTimeout(timer);
      killGroup();
      server.close();
      // What a suite made there and cannot be removed must not keep the cluster from its teardown.
      await rm(scratch, { recursive: true, force: true }).catch(() => undefined);
    },
  };
}
