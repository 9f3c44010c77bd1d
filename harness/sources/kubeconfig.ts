import type { ConnectionOptions } from 'node:tls';
import tls from 'node:tls';
import { parse } from 'yaml';

interface Kubeconfig {
  readonly clusters: readonly [{ readonly cluster: { server: string; 'certificate-authority-data': string } }];
  readonly users: readonly [{ readonly user: { 'client-certificate-data': string; 'client-key-data': string } }];
}

/** The TLS settings in a kubeconfig that an installer wrote: one cluster, and one user with a certificate. */
export function tlsOf(kubeconfig: string): ConnectionOptions {
  const { clusters, users } = parse(kubeconfig) as Kubeconfig;
  const [{ cluster }] = clusters;
  const [{ user }] = users;
  return {
    servername: new URL(cluster.server).hostname,
    // Made once, because parsing the keys costs more than a probe does.
    secureContext: tls.createSecureContext({
      ca: Buffer.from(cluster['certificate-authority-data'], 'base64'),
      cert: Buffer.from(user['client-certificate-data'], 'base64'),
      key: Buffer.from(user['client-key-data'], 'base64'),
    }),
  };
}
