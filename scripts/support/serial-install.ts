import { stringify, parseAllDocuments } from 'yaml';
import { addons } from '../../harness/distros/kubeadm/addons.js';
import { initConfig, ignoredPreflight } from '../../harness/distros/kubeadm/config.js';
import { insist } from '../../harness/distros/kubeadm/health.js';
import { kubeadm, serveImages, shareCredentials } from '../../harness/distros/kubeadm/install.js';
import { apiName } from '../../harness/distros/kubeadm/names.js';
import { installBinaries } from '../../harness/distros/kubeadm/tools.js';
import { apiPort, mastersOf, type Site } from '../../harness/distros/site.js';
import { writeText } from '../../harness/host/files.js';
import { nodeBinaries } from '../../harness/lab/binaries.js';
import type { Release } from '../../harness/lab/release.js';

const configFile = '/etc/kubernetes/kubeadm.yaml';
const token = 'serial.0123456789abcdef';

/** The lab's configuration without its tuning: stock keys, stock control plane, and an etcd that starts alone. */
function stockConfig(site: Site, master: string, release: Release): string {
  const documents = parseAllDocuments(initConfig(site, master, release, token));
  for (const document of documents.filter((each) => each.get('kind') === 'ClusterConfiguration')) {
    for (const key of ['encryptionAlgorithm', 'apiServer', 'controllerManager', 'scheduler']) document.delete(key);
    document.deleteIn(['etcd', 'local', 'extraArgs', 0]);
    document.deleteIn(['etcd', 'local', 'extraEnvs']);
  }
  return documents.map((document) => stringify(document.toJS(), { version: '1.1' })).join('---\n');
}

/** The plain way to the same cluster: `kubeadm init` on one master, then `kubeadm join` on each other in turn. */
export async function installSerially(site: Site, release: Release, signal: AbortSignal): Promise<void> {
  const [first = '', ...others] = mastersOf(site);
  await serveImages(site, release, signal);
  for (const name of [first, ...others]) await installBinaries(site, name, release, nodeBinaries, signal);
  await writeText(site.guest(first), configFile, stockConfig(site, first, release), { signal });
  await shareCredentials(site, [first, ...others], signal);
  await kubeadm(site, first, ['init', '--config', configFile], signal);
  for (const name of others) {
    const join = {
      apiVersion: 'kubeadm.k8s.io/v1beta4',
      kind: 'JoinConfiguration',
      controlPlane: {},
      discovery: {
        bootstrapToken: { apiServerEndpoint: `${apiName(site)}:${apiPort}`, token, unsafeSkipCAVerification: true },
      },
      nodeRegistration: { taints: [], ignorePreflightErrors: ignoredPreflight },
    };
    await writeText(site.guest(name), configFile, stringify(join), { signal });
    await kubeadm(site, name, ['join', '--config', configFile], signal);
  }
  await insist(site, ['apply', '--server-side', '--filename=-'], signal, addons(site));
}
