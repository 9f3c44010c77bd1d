import { httpJson, type Endpoint } from '../../sources/http.js';
import { SECOND } from '../../support/units.js';
import { addressOf, adminEndpoint, type Site } from '../site.js';
import { servicesGuest } from './names.js';

/** The way to the API through the balancer, or to one master's own server. */
export async function apiEndpoint(site: Site, guest = servicesGuest): Promise<Endpoint> {
  return { ...(await adminEndpoint(site, addressOf(site, servicesGuest))), address: addressOf(site, guest) };
}

/** For what is asked again and again: starting kubectl each time would take CPU from what is being waited for. */
export async function getJson<Shape>(site: Site, path: string, signal: AbortSignal, guest?: string): Promise<Shape> {
  return httpJson(await apiEndpoint(site, guest), path, signal);
}

/** Merges into an object. With a `resourceVersion` in it, the patch is refused if the object has changed since. */
export async function patchJson(
  site: Site,
  path: string,
  patch: object,
  signal: AbortSignal,
  guest?: string,
): Promise<void> {
  const change = { method: 'PATCH', type: 'application/merge-patch+json', body: JSON.stringify(patch) };
  await httpJson(await apiEndpoint(site, guest), path, signal, 10 * SECOND, change);
}
