import { readFileSync } from 'node:fs';
import { expect, test } from 'virtsoak';

// The kubelet logs the whole spec of a container that it cannot start.
test('a pod with a secret in its environment fails to start', async ({ cluster, params }) => {
  const kubectl = (...args) => cluster.kubectl(['--namespace=virtsoak', ...args]);
  const { spec } = JSON.parse(await kubectl('get', 'deployment/workload', '--output=json')).spec.template;
  const env = [
    { name: 'REGISTRY_HTTP_SECRET', value: readFileSync(params.file, 'utf8') },
    { name: 'OTHER', valueFrom: { configMapKeyRef: { name: 'absent', key: 'absent' } } },
  ];
  const containers = [{ name: 'registry', image: spec.containers[0].image, env }];
  const metadata = { namespace: 'virtsoak', name: 'registry' };
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: { serviceAccountName: 'workload', containers } };
  await cluster.kubectl(['apply', '--filename=-'], { input: JSON.stringify(pod) });
  await expect.poll(() => kubectl('get', 'pod/registry'), { timeout: 60_000 }).toContain('CreateContainerConfigError');
});
