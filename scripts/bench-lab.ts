/**
 * Measures how long lab-ha takes to be Ready, from a warm cache, in three ways: `npx tsx scripts/bench-lab.ts [ROUNDS]`.
 * It exits 1 if a target is missed.
 */
import { checkpointDir, copyBelongings, removeCheckpoint, saveCheckpoint } from '../harness/cluster/checkpoints.js';
import { destroy } from '../harness/cluster/lifecycle.js';
import { makeKeys, openSite } from '../harness/cluster/site.js';
import { claim, clusterDir, newClusterName, type ClusterState } from '../harness/cluster/state.js';
import { boot, stageIngredients } from '../harness/distros/kubeadm/boot.js';
import { waitUntilReady } from '../harness/distros/kubeadm/health.js';
import { install } from '../harness/distros/kubeadm/install.js';
import { requireFreshSigns, waitUntilRestored } from '../harness/distros/kubeadm/recover.js';
import type { Site } from '../harness/distros/site.js';
import { chooseSubnet } from '../harness/libvirt/subnet.js';
import { withSurroundings } from '../harness/run/surroundings.js';
import { table } from '../harness/support/text.js';
import { loadTopology } from '../harness/topology/load.js';
import { median } from '../reports/flakes/results.js';
import { installSerially } from './support/serial-install.js';

const targets = { install: 1 / 2, restore: 1 / 3 };
const rounds = Number(process.argv[2] ?? 1);

process.exitCode = await withSurroundings(
  { host: 'lab' },
  async ({ hypervisor: open, interrupt: signal, progress }) => {
    const topology = await loadTopology('lab-ha');
    const hypervisor = await open();
    const ingredients = await stageIngredients(hypervisor, topology.plan, { signal, say: progress.say });
    const { release } = ingredients;
    const seconds = { serial: [] as number[], install: [] as number[], restore: [] as number[] };

    /** Times one way from claiming a name until Ready. `after` runs on the Ready cluster, off the clock. */
    async function measure(
      way: keyof typeof seconds,
      { cidr = 'auto', keys = (dir: string) => makeKeys(hypervisor, dir, signal) },
      build: (site: Site) => Promise<void>,
      after?: (state: ClusterState) => Promise<unknown>,
    ): Promise<void> {
      // So that no way pays for writing out the disks of the one before.
      await hypervisor.host.run(['sync', '--file-system', hypervisor.dataDir], { timeoutMs: 600_000 });
      const began = performance.now();
      const pickSubnet = (used: readonly string[]): string => chooseSubnet(cidr, used);
      const state = await claim(hypervisor, { name: newClusterName(topology.plan), topology, pickSubnet }, signal);
      try {
        await keys(clusterDir(hypervisor, state.name));
        const site = await openSite(hypervisor, state);
        await build(site).finally(() => site.close());
        seconds[way].push((performance.now() - began) / 1000);
        progress.say(`${way}: ${seconds[way].at(-1)?.toFixed(1)}s`);
        await after?.(state);
      } finally {
        await destroy(hypervisor, state);
      }
    }

    for (let round = 0; round < rounds; round++) {
      await measure('serial', {}, async (site) => {
        const since = Date.now();
        await boot(site, ingredients, signal);
        // The lab's disks skip the flushes that a plain disk makes.
        for (const { name } of site.layout.guests) await site.guest(name).run(['mount', '-o', 'remount,barrier', '/']);
        await installSerially(site, release, signal);
        await waitUntilReady(site, signal);
        await requireFreshSigns(site, since, signal);
      });

      let saved = { name: '', cidr: '' };
      const installAtOnce = async (site: Site): Promise<void> => {
        const since = Date.now();
        await boot(site, ingredients, signal);
        await install(site, release, { signal, conceal: () => undefined });
        await requireFreshSigns(site, since, signal);
      };
      await measure('install', {}, installAtOnce, async (state) => {
        saved = { name: state.name, cidr: state.layout.network.cidr };
        await saveCheckpoint(hypervisor, state, { name: state.name, installKey: null }, signal);
      });

      const copies = checkpointDir(hypervisor, saved.name);
      await measure(
        'restore',
        { cidr: saved.cidr, keys: (dir) => copyBelongings(hypervisor, topology.plan, copies, dir) },
        async (site) => {
          await boot(site, ingredients, signal, { dir: copies });
          await waitUntilRestored(site, signal);
        },
      ).finally(() => removeCheckpoint(hypervisor, saved.name));
    }

    const ratio = (way: keyof typeof seconds): number => median(seconds[way]) / median(seconds.serial);
    const row = (way: keyof typeof seconds, target?: number): string[] => [
      way,
      seconds[way].map((each) => each.toFixed(1)).join(' '),
      ratio(way).toFixed(2),
      target === undefined ? '' : `${target.toFixed(2)} ${ratio(way) <= target ? 'met' : 'MISSED'}`,
    ];
    console.log(
      table([
        ['WAY', 'SECONDS', 'OF SERIAL', 'TARGET'],
        row('serial'),
        row('install', targets.install),
        row('restore', targets.restore),
      ]),
    );
    return ratio('install') <= targets.install && ratio('restore') <= targets.restore ? 0 : 1;
  },
);
