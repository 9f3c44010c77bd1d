import { test } from 'virtsoak';

const stop = (cluster, pod, nodes) =>
  Promise.all(nodes.map(({ name }) => cluster.inject({ type: 'replace-manifest', node: name, pod, content: null })));

const faults = {
  async image(cluster) {
    await cluster.inject({ type: 'remove-image' });
    await cluster.soak('3m');
  },
  async budget(cluster) {
    await cluster.inject({ type: 'hold-drain', node: 'master-0' });
    await cluster.rollNodes();
  },
  async etcd(cluster) {
    await stop(cluster, 'etcd', cluster.nodes.slice(1));
    await cluster.waitForFailure('etcd-quorum', '3m');
  },
  async api(cluster) {
    await stop(cluster, 'kube-apiserver', cluster.nodes);
    await cluster.waitForFailure('api-unavailable', '3m');
  },
};

// Nothing here asserts: the checks must find each fault by themselves.
test('a fault happens', ({ cluster, params }) => faults[params.fault](cluster));
