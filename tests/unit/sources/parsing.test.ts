import { describe, expect, test } from 'vitest';
import { p99AtLeast } from '../../../harness/checks/histogram.js';
import { etcdLog } from '../../../harness/sources/container-logs.js';
import { parseEtcdMetrics } from '../../../harness/sources/etcd.js';
import { journal } from '../../../harness/sources/journal.js';
import { trackContact } from '../../../harness/sources/source.js';

test("etcd's metrics are read by their whole names, in any notation", () => {
  const text = `# HELP etcd_server_has_leader Whether or not a leader exists. 1 is existence, 0 is not.
# TYPE etcd_server_has_leader gauge
etcd_server_has_leader 1
etcd_server_is_learner 1
etcd_server_is_leader 0
etcd_server_leader_changes_seen_total 3
etcd_disk_wal_fsync_duration_seconds_bucket{le="0.001"} 999
etcd_disk_wal_fsync_duration_seconds_bucket{le="8.192"} 1.234567e+06
etcd_disk_wal_fsync_duration_seconds_bucket{le="+Inf"} 1.234568e+06
etcd_disk_wal_fsync_duration_seconds_sum 812.5
etcd_disk_wal_fsync_duration_seconds_count 1.234568e+06
etcd_disk_backend_commit_duration_seconds_bucket{le="5e-05"} 2
etcd_disk_backend_commit_duration_seconds_count 4
`;
  expect(parseEtcdMetrics(text)).toEqual({
    hasLeader: true,
    isLeader: false,
    leaderChanges: 3,
    fsync: {
      buckets: [
        [0.001, 999],
        [8.192, 1_234_567],
      ],
      count: 1_234_568,
    },
    commit: { buckets: [[0.00005, 2]], count: 4 },
  });
});

test('buckets that only repeat the count are left out, and a later slow write is still seen', () => {
  const fsyncOf = (...counts) => {
    const name = 'etcd_disk_wal_fsync_duration_seconds';
    const lines = counts.map((count, index) => `${name}_bucket{le="${2 ** index}"} ${count}\n`);
    return parseEtcdMetrics(`${lines.join('')}${name}_count ${counts.at(-1)}\n`).fsync;
  };
  const earlier = fsyncOf(900, 1000, 1000, 1000);
  expect(earlier.buckets.map(([bound]) => bound)).toEqual([1, 2]);
  expect(p99AtLeast(earlier, fsyncOf(900, 1000, 1000, 1010))).toBe(4000);
  expect(p99AtLeast(earlier, fsyncOf(910, 1010, 1010, 1010))).toBe(0);
});

describe('the journal', () => {
  const line = (cursor, fields = {}) =>
    JSON.stringify({ __CURSOR: cursor, __REALTIME_TIMESTAMP: '1700000000123999', MESSAGE: 'hello', ...fields });
  const cursorOf = (log) => log.command('follow').find((word) => word.startsWith('--after-cursor='));

  test('is read from its start, and then from the last whole entry', () => {
    const log = journal();
    expect(cursorOf(log)).toBeUndefined();
    log.take(line('s=1;i=1'));
    log.take(line('s=1;i=2'));
    expect(log.take(line('s=1;i=3').slice(0, -5))).toBeUndefined();
    expect(cursorOf(log)).toBe('--after-cursor=s=1;i=2');
  });

  test.each([
    ['once', ['--no-tail']],
    ['follow', ['--no-tail', '--follow']],
    ['last', ['--lines=200']],
  ])('is read in the mode %s with %j', (mode, flags) => {
    const command = journal().command(mode);
    expect(command.filter((word) => /^--(no-tail|follow|lines)/.test(word))).toEqual(flags);
  });

  test.each([
    [{ SYSLOG_IDENTIFIER: 'kubeadm', _SYSTEMD_UNIT: 'ssh.service' }, 'kubeadm', 'hello'],
    [{ _SYSTEMD_UNIT: 'kubelet.service' }, 'kubelet', 'hello'],
    [{ MESSAGE: [...Buffer.from('é\u0007')] }, 'journal', 'é\u0007'],
    [{ MESSAGE: null }, 'journal', ''],
  ])('reads %j', (fields, unit, message) => {
    expect(journal().take(line('c', fields))).toEqual({ at: 1_700_000_000_123, unit, message });
  });
});

test("etcd's log drops the runtime's prefix, and resumes each file at its last offset", () => {
  const log = etcdLog('/logs/*');
  log.take('1-1.0 40 2026-03-01T02:00:00.1Z stderr F first');
  log.take('2-2.0 50 2026-03-01T02:00:00.1Z stderr F other');
  expect(log.take('1-1.0 90 2026-03-01T02:00:00.123456789Z stderr F {"msg":"a b"}')).toEqual({
    at: Date.parse('2026-03-01T02:00:00.123Z'),
    unit: 'etcd',
    message: '{"msg":"a b"}',
  });
  expect(log.command('follow').slice(-6)).toEqual(['every-1', '/logs/*', '2-2.0', '50', '1-1.0', '90']);
});

test('a source says why it is not reached yet, records each later gap once, and none for being stopped', () => {
  const [gaps, stop] = [[], new AbortController()];
  const contact = trackContact({ emit: (gap) => gaps.push(gap), signal: stop.signal }, 'journal', 'master-0');
  for (const error of ['no answer in 5s', 'no answer in 6s', 'Permission denied']) contact.lost(new Error(error));
  contact.made(false);
  contact.made(false);
  contact.lost(new Error('reset\nwith details'));
  contact.lost(new Error('refused'));
  contact.made(true);
  stop.abort();
  contact.lost(new Error('stopped'));
  expect(gaps).toMatchObject([
    { source: 'journal', subject: 'master-0', state: 'opened', reason: 'no contact yet' },
    { state: 'opened', reason: 'no answer in 5s' },
    { state: 'opened', reason: 'Permission denied' },
    { state: 'closed', filled: false },
    { state: 'opened', reason: 'reset' },
    { state: 'closed', filled: true },
  ]);
});
