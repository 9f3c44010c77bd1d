import { expect, test } from 'vitest';
import { isClusterFault } from '../../../harness/cluster/blame.js';
import { CommandError, ContactError, UnreachableError } from '../../../harness/host/host.js';
import { UsageError } from '../../../harness/support/errors.js';
import { TimeoutError } from '../../../harness/support/wait.js';

const failedOn = (host) => new CommandError(host, ['false'], { code: 1, stdout: '', stderr: '' });
const siteWith = (run) => ({ host: { name: 'lab', run }, layout: { guests: [{ name: 'master-0' }] } });
const inOrder = siteWith(async () => ({ code: 0, stdout: '', stderr: '' }));
const withoutLibvirt = siteWith((argv) =>
  argv.includes('virsh') ? Promise.reject(failedOn('lab')) : inOrder.host.run(),
);

test.each([
  failedOn('master-0'),
  new ContactError('master-0', 'reset'),
  new TimeoutError('the drain', 1000),
  new UnreachableError('refused'),
])("%s is the cluster's doing only while libvirt answers", async (error) => {
  expect([await isClusterFault(inOrder, error), await isClusterFault(withoutLibvirt, error)]).toEqual([true, false]);
});

test.each([
  failedOn('lab'),
  failedOn('local'),
  new ContactError('lab', 'reset'),
  new UsageError('no such check'),
  new Error('ENOSPC'),
])("%s is never the cluster's doing", async (error) => {
  expect(await isClusterFault(inOrder, error)).toBe(false);
});
