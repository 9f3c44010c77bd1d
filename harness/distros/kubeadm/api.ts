import { readText } from '../../host/files.js';
import { httpGet, type Endpoint } from '../../sources/http.js';
import { tlsOf } from '../../sources/kubeconfig.js';
import { SECOND } from '../../support/units.js';
import { addressOf, type Site } from '../site.js';
import { apiPort, kubeconfigFile, servicesGuest } from './names.js';

const endpoints = new WeakMap<Site, Endpoint>();

/** The way to the API as its administrator. It rejects until the install has made the credentials. */
export async function apiEndpoint(site: Site): Promise<Endpoint> {
  const endpoint = endpoints.get(site) ?? {
    host: site.host,
    address: addressOf(site, servicesGuest),
    port: apiPort,
    tls: tlsOf(await readText(site.host, kubeconfigFile(site))),
  };
  endpoints.set(site, endpoint);
  return endpoint;
}

/** For what is asked again and again: starting kubectl each time would take CPU from what is being waited for. */
export async function getJson<Shape>(
  site: Site,
  path: string,
  signal: AbortSignal,
  timeoutMs = 10 * SECOND,
): Promise<Shape> {
  const { status, body } = await httpGet(await apiEndpoint(site), path, signal, timeoutMs);
  if (status !== 200) throw new Error(`HTTP ${status} for ${path}: ${body.trim().slice(0, 300)}`);
  return JSON.parse(body) as Shape;
}
