import { expect, test } from '../../harness/index.js';
import { apply, bugStrikes, master, pod } from './support.js';

test.use({ keepGoing: true });

// For a day pods restarted again and again while etcd rejected several connections a second, and every pod said
// Running. The report shows no cause, so this is an analogue: a flood beside a failing liveness probe. The fix is a
// probe that asks for something that is there, and a client that opens one connection in a while.
test('etcd and the pods beside it stay calm', async ({ cluster, random, duration }) => {
  const strikes = bugStrikes(random);
  const probe = {
    httpGet: { port: 8080, path: strikes ? '/missing' : '/' },
    periodSeconds: 1,
    timeoutSeconds: 5,
    failureThreshold: 2,
  };
  await apply(cluster, pod(cluster, 'operator', { livenessProbe: probe }));
  await cluster.inject({ type: 'flood-etcd', node: master(cluster, 0).name, perSecond: strikes ? 10 : 0.1 });

  if (strikes)
    for (const check of ['etcd-connection-storm', 'restart-churn']) await cluster.waitForFailure(check, '10m');
  else await cluster.soak(duration ?? '30s');
  await cluster.kubectl(['--namespace=virtsoak', 'delete', 'pod', 'operator', '--wait=false']);
  await expect(cluster).toPassChecks();
});
