import { once } from 'node:events';
import { copyFileSync, createReadStream, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { $ } from 'zx';
import { kubernetesProgram } from '../../harness/images/binaries.js';
import { kubernetesRelease } from '../../harness/images/release.js';
import { imageScript, owner, runAsRoot } from '../../harness/images/root.js';
import { packagePath } from '../../harness/support/package.js';
import { packIn } from '../system/install/pack.js';

/** Builds the shipped Containerfile in a new folder, and gives the path of the image's archive. */
export async function buildJobImage(dir) {
  const work = { signal: new AbortController().signal, say: console.log };
  const containerfile = packagePath('docs/nightly/Containerfile');
  const [, node, kubectl] = /^FROM node:(\d+)-trixie\b.*^ARG KUBECTL=(\S+)/ms.exec(readFileSync(containerfile, 'utf8'));
  mkdirSync(dir);
  copyFileSync(containerfile, `${dir}/Containerfile`);
  await packIn(`${dir}/context`);
  await $`micromamba create --yes --quiet --always-copy --override-channels -c conda-forge -p ${dir}/node nodejs=${node}`;

  const release = await kubernetesRelease(kubectl, work);
  const mirror = createServer(({ url }, response) => {
    if (url !== `/${kubernetesProgram('kubectl', kubectl).path}`) response.writeHead(404).end();
    else createReadStream(`${release.dir}/bin/kubectl`).pipe(response);
  }).listen(0, '127.0.0.1');
  await once(mirror, 'listening');
  writeFileSync(`${dir}/mirror`, `http://127.0.0.1:${mirror.address().port}`);

  const args = [dir, owner(), path.join(import.meta.dirname, 'job-image.sh')];
  await runAsRoot('build an image', imageScript('build-image.sh'), args, work.signal).finally(() => mirror.close());
  return `${dir}/virtsoak.tar`;
}

const shipped = (name) =>
  parseAllDocuments(readFileSync(packagePath('docs/nightly', name), 'utf8'), { merge: true }).map((each) =>
    each.toJS(),
  );

/**
 * The shipped Job and its report. Its pods run `batch` against their own cluster, whose API is at `server`, and log in
 * to its nodes with the files of `ssh`.
 */
export function jobObjects(server, ssh, batch) {
  const [claim, job] = shipped('kubernetes-job.yaml');
  // The lab's volumes are folders of one node.
  claim.spec.accessModes = ['ReadWriteOnce'];
  const pod = job.spec.template.spec;
  // There is no hypervisor to clean up, or to go through.
  for (const container of [...pod.initContainers, ...pod.containers])
    container.env = container.env.filter(({ name }) => name !== 'VIRTSOAK_HOST');
  const plan = pod.initContainers.find(({ name }) => name === 'plan');
  pod.initContainers = [plan];
  plan.args.splice(
    plan.args.indexOf('upgrade'),
    Infinity,
    ...batch,
    '--kubeconfig=/root/.ssh/kubeconfig',
    '--node-ssh=root',
  );

  const account = '/var/run/secrets/kubernetes.io/serviceaccount';
  const kubeconfig = JSON.stringify({
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'own' },
    clusters: [{ name: 'own', cluster: { server, 'certificate-authority': `${account}/ca.crt` } }],
    users: [{ name: 'own', user: { tokenFile: `${account}/token` } }],
    contexts: [{ name: 'own', context: { cluster: 'own', user: 'own' } }],
  });
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'virtsoak-ssh' },
    stringData: { ...ssh, kubeconfig },
  };
  const binding = {
    ...{ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRoleBinding', metadata: { name: 'virtsoak-job' } },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', name: 'default', namespace: 'default' }],
  };
  const [report] = shipped('kubernetes-report.yaml');
  report.spec.template.spec.containers[0].args.push('--json');
  return { batch: [binding, secret, claim, job], report: [report] };
}
