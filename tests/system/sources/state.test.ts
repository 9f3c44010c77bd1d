import { expect, test } from 'vitest';
import { localHost } from '../../../harness/host/local.js';
import { apiWatch } from '../../../harness/sources/api-watch.js';
import { etcdMember } from '../../../harness/sources/etcd.js';
import { followLease, leaderLeases } from '../../../harness/sources/leases.js';
import { eventually, record, serve } from './helpers.js';

async function endpointOf(answer) {
  const { port } = await serve((request, response) => {
    const [status, body] = answer(decodeURIComponent(request.url));
    response.writeHead(status).end(JSON.stringify(body));
  });
  return { host: localHost(), address: '127.0.0.1', port };
}
const ofKind = ({ observations }, kind) => observations.filter((each) => each.kind === kind);
const lease = (renewTime, holderIdentity = 'a', leaseDurationSeconds = 15) => ({
  spec: { renewTime, holderIdentity, leaseDurationSeconds },
});

test('a lease lapses when it is unchanged or gone for longer than its duration', () => {
  const follow = followLease();
  const answers = [[lease('1')], [lease('2')], [lease('2')], [lease('2')], [lease('0'), lease('3', 'b')], [], []];
  expect(
    answers
      .map((leases, index) => follow(leases, index * 10_000))
      .map((state) => state && `${state.holder} ${state.lapsed}`),
  ).toEqual([undefined, 'a false', 'a false', 'a true', 'b false', 'b false', 'b true']);
  expect(followLease()([], 0)).toBeUndefined();
});

test('renewals are recorded once, and then the lapse', async () => {
  let asked = 0;
  const endpoint = await endpointOf((url) => {
    const items = url.endsWith('name=kube-scheduler') ? [lease(`${Math.min((asked += 1), 3)}`, 'a', 0)] : [];
    return [200, { items }];
  });
  const recording = record(leaderLeases({ endpoint: async () => endpoint }, 5));
  await eventually(() => expect(ofKind(recording, 'lease').at(-1)?.lapsed).toBe(true));
  expect(ofKind(recording, 'lease')).toEqual(
    [false, true].map((lapsed) => ({ kind: 'lease', name: 'kube-scheduler', holder: 'a', lapsed })),
  );
});

test.for([403, 404])('a resource that answers %d is no gap, and is watched once it can be', async (status) => {
  const list = { metadata: { resourceVersion: '1' }, items: [] };
  const endpoint = await endpointOf((url) => [
    status,
    url.includes('watch') ? { type: 'BOOKMARK', object: list } : list,
  ]);
  const recording = record(apiWatch(async () => endpoint, { kind: 'Deployment', path: '/deployments' }, true));
  await eventually(() => expect(recording.observations.at(-1)).toMatchObject({ state: 'closed', forbidden: true }));
  const before = recording.observations.length;
  status = 200;
  await eventually(() =>
    expect(recording.observations[before]).toMatchObject({ state: 'closed', forbidden: undefined }),
  );
});

test("an alarm is recorded by name, and not as the loss of a member's quorum", async () => {
  let asked = 0;
  const endpoint = await endpointOf((url) =>
    url === '/health' && (asked += 1) <= 2 ? [503, { health: 'false', reason: 'ALARM NOSPACE' }] : [200, {}],
  );
  const recording = record(etcdMember('m', endpoint));
  await eventually(() =>
    expect(ofKind(recording, 'etcd-alarms').map(({ alarms }) => alarms)).toEqual([['NOSPACE'], []]),
  );
  expect(new Set(ofKind(recording, 'etcd-status').map(({ state }) => state))).toEqual(new Set(['healthy']));
});

test('of an etcd member, every failure is recorded, and each return to health, but not that it stays healthy', async () => {
  const codes = [200, 200, 200, 503, 503, 200, 200, 503];
  const endpoint = await endpointOf((url) => [url === '/health' ? (codes.shift() ?? 503) : 200, {}]);
  const recording = record(etcdMember('m', endpoint));
  const states = () => ofKind(recording, 'etcd-status').map(({ state }) => state);
  await eventually(() => expect(states().length).toBeGreaterThanOrEqual(5));
  expect(states().slice(0, 5)).toEqual(['healthy', 'unhealthy', 'unhealthy', 'healthy', 'unhealthy']);
});
