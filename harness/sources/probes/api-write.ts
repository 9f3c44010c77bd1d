import { randomBytes } from 'node:crypto';
import type { Cluster } from '../../cluster/cluster.js';
import { send } from '../../kube/client.js';
import { parseAnswer, refusalIn } from '../../kube/http.js';
import { SECOND } from '../../support/units.js';
import { probeNamespace } from '../../workloads/web-server.js';
import { clusterFault, defineSource, pollScaleOf, repeat, trackContact, type Source } from '../source.js';
import { createReporter, timed } from './report.js';

const [name, folder] = ['writes', `/api/v1/namespaces/${probeNamespace}/configmaps`];

/**
 * Writes the next number to a ConfigMap each second. The same patch copies the number that it replaces, so that the
 * answer shows whether the write before is still there.
 */
export function apiWrite(cluster: Cluster, from: 'start' | 'now'): Source {
  return (context) => {
    const { signal, emit } = context;
    const { driver } = cluster;
    const contact = trackContact(context, 'probe', 'api-write');
    const report = createReporter(context);
    const run = randomBytes(4).toString('hex');
    let [count, acknowledged] = [0, 0];
    let hasWorked = false;
    // A write that timed out may yet be applied, even after a later one.
    const inDoubt = new Set<number>();

    const readBack = (text = ''): void => {
      const found = text.startsWith(run) ? Number(text.slice(run.length + 1)) : undefined;
      if (acknowledged === 0 || (found !== undefined && (found >= acknowledged || inDoubt.has(found)))) return;
      emit({ kind: 'lost-write', subject: `configmap/${probeNamespace}/${name}`, acknowledged, found });
      acknowledged = 0;
    };
    const write = async (): Promise<string | undefined> => {
      const value = `${run} ${++count}`;
      inDoubt.add(count).delete(count - 120);
      const copy = { op: 'copy', from: '/data/latest', path: '/data/previous' };
      let answer = await send(
        driver,
        'PATCH',
        `${folder}/${name}`,
        [copy, { op: 'replace', path: '/data/latest', value }],
        signal,
      );
      // A server that is starting gives 404 for other reasons.
      if (answer.status === 404 && /"kind": ?"(configmaps|namespaces)"/.test(answer.body)) {
        if (answer.body.includes('"configmaps"')) readBack();
        await send(driver, 'POST', '/api/v1/namespaces', { metadata: { name: probeNamespace } }, signal);
        answer = await send(driver, 'POST', folder, { metadata: { name }, data: { latest: value } }, signal);
      }
      if (answer.status >= 300) return refusalIn(answer);
      readBack(parseAnswer<{ data: { previous?: string } }>(name, answer.body).data.previous);
      inDoubt.delete((acknowledged = count));
      return undefined;
    };

    const attempt = async (): Promise<void> => {
      const { host } = await driver.endpoint();
      const [state, error, tookMs] = await timed('a write', pollScaleOf(cluster), () =>
        write().catch((failure: unknown) => clusterFault(host, failure, signal)),
      );
      // An API that has yet to start has failed no write.
      if (state === 'failed' && from === 'start' && !hasWorked) return;
      hasWorked = true;
      contact.made(false);
      report({ name: 'api-write' }, state, error, tookMs);
    };
    const orSilence = (error: unknown): never => {
      if (!signal.aborted) report.silence();
      throw error;
    };
    return repeat(context, contact, () => attempt().catch(orSilence), pollScaleOf(cluster) * SECOND);
  };
}

export const apiWriteSource = defineSource({
  names: ['probe'],
  needs: ['writes'],
  open: (cluster, from) => [apiWrite(cluster, from)],
});
