// Each test has its own PID, network and mount namespaces, so that the scripts can see no process but the test's.
import { copyFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { $ } from 'zx';
import { scriptCommand } from '../../../harness/support/script.js';
import { shellLine } from '../../../harness/support/text.js';
import { tempFolder } from '../../unit/run/helpers.js';

const unshare = ['unshare', '--map-root-user', '--pid', '--net', '--mount-proc', '--kill-child'];
const helpers = `set -eu
[ $$ = 1 ]
until_so() { until eval "$1"; do sleep 0.02; done; }
state() { ps -o state= -p "$1"; }
start() { ./"$1" -c 'sleep 600; :' "\${@:2}" & until_so "[ \\$(cat /proc/$!/comm) = $1 ]"; }`;

/** Gives the lines that the commands print in a guest that has these programs. */
async function inGuest(commands) {
  const cwd = tempFolder();
  for (const name of ['etcd', 'crio', 'containerd-shim']) copyFileSync('/bin/sh', path.join(cwd, name));
  for (const name of ['fault', 'process', 'stress']) {
    const command = shellLine(scriptCommand(`harness/faults/shell/${name}.sh`));
    writeFileSync(path.join(cwd, name), `#!/bin/bash\nexec ${command} "$@"\n`, { mode: 0o755 });
  }
  const { stdout } = await $({
    cwd,
    quiet: true,
    timeout: '2m',
    timeoutSignal: 'SIGKILL',
  })`${unshare} bash -c ${`${helpers}\n${commands}`}`;
  return stdout.trim().split('\n');
}

/** A guest of 2GiB whose own /proc/meminfo says that nearly all is available. */
const sized = (file, stat) => `
  printf 'MemTotal: 2097152 kB\\nMemAvailable: 2000000 kB\\n' >meminfo
  mount --bind meminfo /proc/meminfo
  mount -t tmpfs tmpfs /sys/fs/cgroup
  mkdir /sys/fs/cgroup/memory
  printf '${stat}' >/sys/fs/cgroup/${file}`;
const MiB = 2 ** 20;

describe.runIf(process.platform === 'linux')('in a guest', () => {
  test("a kill takes the node's own etcd, and neither a proxy nor a workload's", async () => {
    const lines = await inGuest(`
      start etcd grpc-proxy start; proxy=$!
      unshare --net ./etcd -c 'sleep 600; :' & pod=$!
      until_so '[ $(cat /proc/$pod/comm) = etcd ]'
      start etcd; own=$!
      [ "$(./process end etcd)" = $own ]
      wait $own || echo $?
      kill -0 $proxy $pod
      ./process end etcd 2>&1 || echo $?`);
    expect(lines).toEqual(['137', 'no etcd is running', '1']);
  });

  test.each([
    ['when it is undone', 600, 'kill $fault'],
    ['by itself', 2, ':'],
  ])('a pause stops the runtime and not its shim, and ends %s', async (_, seconds, undo) => {
    const lines = await inGuest(`
      start containerd-shim; shim=$!
      start crio; runtime=$!
      ./process pause 'containerd|crio' ${seconds} & fault=$!
      until_so '[ $(state $runtime) = T ]'
      state $shim
      ${undo}
      wait $fault || true
      state $runtime`);
    expect(lines.join('')).toMatch(/^[SR][SR]$/);
  });

  test.each([
    ['echo old >m; ./fault save m s; echo new >m', 'old'],
    ['echo old >m; ./fault save m s; rm m', 'old'],
    ['echo old >m; ./fault save m s', 'old'],
    ['echo old >m', 'old'],
    ['./fault save m s; echo new >m', 'none'],
  ])('after `%s` a manifest is put back as %s, also twice', async (commands, content) => {
    const undo = './fault put_back m s; cat m || echo none';
    expect(await inGuest(`${commands}; ${undo}; ${undo}; echo s*`)).toEqual([content, content, 'stress']);
  });

  test('the loops that take the CPUs end by themselves', async () => {
    const loops = `pgrep --count --full '^sh -c while'`;
    expect(await inGuest(`./stress cpu 2 2 & until_so "[ \\$(${loops}) = 2 ]"; wait $!; ${loops} || true`)).toEqual([
      '0',
    ]);
  });

  test.each([
    [
      'memory/memory.stat',
      `inactive_file 7\\ntotal_rss ${1024 * MiB}\\ntotal_cache ${512 * MiB}\\ntotal_inactive_file ${256 * MiB}\\n`,
      768 * 1024,
    ],
    ['memory.stat', `anon ${1024 * MiB}\\nfile ${512 * MiB}\\ninactive_file ${256 * MiB}\\n`, 768 * 1024],
    ['other', '', 2_000_000],
  ])('the available memory allows for the cgroup in %s', async (file, stat, available) => {
    expect(await inGuest(`${sized(file, stat)}\n./stress available`)).toEqual([`${available}`]);
  });

  test('memory is taken short of the reserve, and given back when others need that', async () => {
    const [held] = await inGuest(`${sized('memory.stat', `anon ${1472 * MiB}\\n`)}
      ./stress memory 100 600 & fault=$!
      until_so '[ "$(ps -o rss= -C dd)" -ge 65536 ] 2>/dev/null'
      ps -o args= -C dd
      echo anon ${1900 * MiB} >/sys/fs/cgroup/memory.stat
      wait $fault
      until_so '! pgrep --exact dd >/dev/null'`);
    expect(held).toContain('bs=65536K');
  });

  test.each([
    [1400, 1],
    [1600, 600],
  ])('with %iMiB in use, taking memory for %i s ends by itself', async (used, seconds) => {
    const commands = `${sized('memory.stat', `anon ${used * MiB}\\n`)}\n./stress memory 5 ${seconds}; echo $?`;
    expect(await inGuest(commands)).toEqual(['0']);
  });
});
