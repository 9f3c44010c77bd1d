import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readText, writeText } from '../../../harness/host/files.js';
import { allEnd, sh, startSshd, tempFolder } from './sshd.js';

const coreutils = ['base64', 'cat', 'chmod', 'dirname', 'head', 'mkdir', 'mktemp', 'mv', 'rm', 'sleep', 'stat', 'sync'];

test.each([
  { login: 'dash', system: 'dash' },
  { login: 'bash', system: 'bash' },
])('works with $login to log in, $system as sh, and only coreutils', async ({ login, system }) => {
  const bin = tempFolder();
  for (const tool of coreutils) fs.symlinkSync(`/usr/bin/${tool}`, path.join(bin, tool));
  fs.symlinkSync(`/bin/${system}`, path.join(bin, 'sh'));
  const forced = `ForceCommand PATH=${bin} exec /bin/${login} -c "$SSH_ORIGINAL_COMMAND"`;
  const sshd = await startSshd({ unix: true, config: [forced] });
  const host = sshd.host('bare');
  onTestFinished(async () => {
    await host.close();
    await sshd.stop();
    fs.rmSync(bin, { recursive: true });
  });

  expect(await host.run(sh('cat; echo "$1" >&2; exit 7', "it's"), { input: 'in', mayFail: true })).toEqual({
    code: 7,
    stdout: 'in',
    stderr: "it's\n",
  });
  expect((await host.run(['uname'], { mayFail: true })).code).toBe(127);

  const file = path.join(sshd.folder, 'new/file');
  await writeText(host, file, 'é\n\n', { mode: 0o600 });
  expect(await readText(host, file)).toBe('é\n\n');

  const stream = host.lines(sh('sleep 600 & echo $$ $!; wait'), { signal: new AbortController().signal });
  const { value } = await stream.next();
  await stream.return();
  await allEnd(value[0].split(' '));
});
