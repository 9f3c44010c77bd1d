import { jobsDir } from '../distros/site.js';
import { stopJobs } from '../host/job.js';
import { removeAll } from '../libvirt/teardown.js';
import { disksDirOf } from '../libvirt/xml.js';
import { MINUTE } from '../support/units.js';
import { discardDraft } from './checkpoints.js';
import type { Hypervisor } from './hypervisor.js';
import { clusterDir, type ClusterState } from './state.js';

/** Removes all that a cluster owns. Its state goes last, so that a teardown that fails can be done again. */
export async function destroy(hypervisor: Hypervisor, state: ClusterState): Promise<void> {
  const { host, dataDir } = hypervisor;
  const { name, layout } = state;
  const dir = clusterDir(hypervisor, name);
  await stopJobs(host, jobsDir({ dir }));
  await removeAll(host, layout);
  await discardDraft(hypervisor, state);
  const gone = `${dataDir}/removed-${layout.owner}`;
  const script = 'rm -rf "$1" && { [ ! -e "$2" ] || mv -T "$2" "$3"; } && rm -rf "$3"';
  await host.run(['sh', '-c', script, 'sh', disksDirOf(dataDir, layout), dir, gone], { timeoutMs: 10 * MINUTE });
}
