import { expect, test } from 'vitest';
import { localHost } from '../../../harness/host/local.js';
import { apiWatch } from '../../../harness/sources/api-watch.js';
import { eventually, record, serve } from './helpers.js';

const pod = (name, version, phase = 'Running') => ({
  metadata: { name, uid: name, namespace: 'default', resourceVersion: `${version}` },
  status: { phase },
});
const event = (type, object) => `${JSON.stringify({ type, object })}\n`;
const list = (version, ...items) => JSON.stringify({ metadata: { resourceVersion: `${version}` }, items });
const tooOld = event('ERROR', { code: 410, message: 'too old resource version' });

/** Watches a server that the test answers for, one request at a time. It starts with the pods a and b at version 2. */
async function watching() {
  const requests = [];
  const server = await serve((request, response) => requests.push({ request, response }));
  const endpoint = { host: localHost(), address: '127.0.0.1', port: server.port };
  const recording = record(apiWatch(async () => endpoint, { kind: 'Pod', path: '/api/v1/pods' }));
  const asked = async (what) => {
    await eventually(() => expect(requests).not.toEqual([]));
    const { request, response } = requests.shift();
    const query = new URLSearchParams(request.url.split('?')[1]);
    expect(query.has('watch') ? `watch from ${query.get('resourceVersion')}` : 'list').toBe(what);
    return response;
  };
  const pods = () =>
    recording.observations
      .filter(({ kind }) => kind === 'pod')
      .map(({ name, phase, deleted }) => `${name} ${deleted ? 'deleted' : phase}`);
  (await asked('list')).end(list(2, pod('a', 1), pod('b', 2)));
  return { ...recording, server, asked, pods, first: await asked('watch from 2') };
}

test('a watch that ends is resumed from its last version, with no gap and no word of heartbeats', async () => {
  const { first, asked, pods, gaps } = await watching();
  first.write(event('MODIFIED', pod('a', 3)) + event('MODIFIED', pod('a', 4, 'Failed')));
  first.end(event('DELETED', pod('b', 5)) + event('BOOKMARK', { metadata: { resourceVersion: '9' } }));
  await asked('watch from 9');
  expect(pods()).toEqual(['a Running', 'b Running', 'a Failed', 'b deleted']);
  expect(gaps()).toEqual(['opened', 'closed']);
});

test.each([
  ['a status', (response) => response.writeHead(410).end()],
  ['an event', (response) => response.end(tooOld)],
])('after 410 as %s, a new list tells what changed meanwhile', async (_, expire) => {
  const { first, asked, pods, gaps } = await watching();
  expire(first);
  (await asked('list')).end(list(20, pod('b', 2), pod('c', 19)));
  await asked('watch from 20');
  expect(pods()).toEqual(['a Running', 'b Running', 'a deleted', 'c Running']);
  expect(gaps()).toEqual(['opened', 'closed', 'opened', 'closed']);
});

test('a restart of the server is a gap that the resumed watch fills', async () => {
  const { server, asked, pods, gaps } = await watching();
  await server.stop();
  await eventually(() => expect(gaps()).toEqual(['opened', 'closed', 'opened']));
  await server.restart();
  (await asked('watch from 2')).write(event('ADDED', pod('c', 3)));
  await eventually(() => expect(pods()).toContain('c Running'));
  expect(gaps()).toEqual(['opened', 'closed', 'opened', 'filled']);
});

test('a gap in which the version expired never counts as filled', async () => {
  const { first, asked, gaps } = await watching();
  first.destroy();
  (await asked('watch from 2')).end(tooOld);
  (await asked('list')).end(list(20));
  await asked('watch from 20');
  expect(gaps()).toEqual(['opened', 'closed', 'opened', 'closed']);
});

test('an event that is cut in the middle is asked for again', async () => {
  const { first, asked, pods } = await watching();
  const cut = event('ADDED', pod('d', 4));
  first.write(event('ADDED', pod('c', 3)) + cut.slice(0, 40));
  await eventually(() => expect(pods()).toContain('c Running'));
  first.destroy();
  (await asked('watch from 3')).write(cut);
  await eventually(() => expect(pods()).toEqual(['a Running', 'b Running', 'c Running', 'd Running']));
});
