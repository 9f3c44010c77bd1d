import { expect, test } from 'vitest';
import { parseSshUrl } from '../../../harness/host/ssh-url.js';
import { UsageError } from '../../../harness/support/errors.js';

test.each([
  ['ssh://hv1', { host: 'hv1' }],
  ['ssh://root@HV_1.test:2222/', { host: 'HV_1.test', user: 'root', port: 2222 }],
  ['ssh://ann@corp.test@hv1', { host: 'hv1', user: 'ann@corp.test' }],
  ['ssh://ann%40corp.test@[::1]:22', { host: '::1', user: 'ann@corp.test', port: 22 }],
])('reads %s', (url, destination) => {
  expect(parseSshUrl(url)).toEqual(destination);
});

test.each([
  '',
  'hv1',
  'ssh://',
  'qemu+ssh://hv1/system',
  'ssh://hv1/path',
  'ssh://hv1?x=1',
  'ssh://hv1:0',
  'ssh://hv1:65536',
  'ssh://hv1:ssh',
  'ssh://-v',
  'ssh://-l@hv1',
  'ssh://a b',
  'ssh://$(id)@hv1',
  'ssh://hv1\n',
])('refuses %j', (url) => {
  expect(() => parseSshUrl(url)).toThrow(UsageError);
});

test.each(['ssh://root:hunter2@hv1', 'root:hunter2@hv1', 'ssh://root:hunter2/@x@hv1'])(
  'hides the password in %s',
  (url) => {
    expect(() => parseSshUrl(url)).toThrow(/^"(ssh:\/\/)?root:\*\*\*@hv1" /);
  },
);
