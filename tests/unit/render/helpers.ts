import path from 'node:path';
import { parse } from 'yaml';
import { render } from '../../../harness/render/render.js';
import { planOf, write } from '../topology/helpers.js';

/** `ocp-ha` names a pull secret in the home folder, which no test may read. */
export const ha = ['ocp-ha', 'cluster.pullSecret=null'];

export async function rendered(topology, ...set) {
  const { files, notes } = await render(await planOf(topology, ...set));
  const text = Object.fromEntries(files.map((file) => [file.path, file.text]));
  return { files, notes, text, yaml: (name) => parse(text[name], { version: '1.1' }) };
}

/** The flag that makes `files` a topology's extra manifests. */
export function withManifests(files) {
  const folder = path.dirname(write({ anchor: '', ...files }));
  return `cluster.manifests=${JSON.stringify(Object.keys(files).map((name) => path.join(folder, name)))}`;
}

export const refusalOf = (work) =>
  work.then(
    () => 'accepted',
    (error) => `${error.name}: ${error.message}`,
  );

export const everyBus = `nodes.master.disks=[
  {size: 120GiB, bus: scsi, partitions: [{mount: /var, size: 30GiB}, {mount: /var/log, size: 10GiB}]},
  {size: 20GiB, mount: /var/lib/etcd, cache: directsync, iops: 3000},
  {size: 50GiB, bus: sata, partitions: [
    {mount: /var/lib/containers, size: 40GiB, filesystem: ext4}, {mount: /var/my-data, size: 1GiB}]}]`;
