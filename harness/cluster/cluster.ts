import type { RunContext } from '../history/run-context.js';
import type { Host } from '../host/host.js';
import type { KubeClient } from '../kube/client.js';
import type { Endpoint } from '../kube/http.js';
import type { Resource } from '../kube/objects.js';
import type { Layout } from '../libvirt/layout.js';
import type { Context } from '../support/context.js';
import { UsageError } from '../support/errors.js';
import type { Plan } from '../topology/types.js';

export type NodeHook = (node: string) => Promise<void>;

export interface UpgradeOptions {
  readonly beforeDrain?: NodeHook;
  readonly force?: boolean;
}

/** Where a cluster's last state is saved, without its secrets. */
export interface ArtifactWriter {
  readonly write: (file: string, text: string) => void;
  readonly copy: (file: string, bytes: AsyncIterable<Buffer>, signal?: AbortSignal) => Promise<void>;
  readonly say: (text: string) => void;
}

/** The way in to a web console. */
export interface WebConsole {
  readonly url: string;
  readonly username: string;
  readonly password: string;
  /** All names below `domain` are served at this address. */
  readonly domain: string;
  readonly ingress: Endpoint;
}

/** All that differs between distros in a cluster that runs. */
export interface Driver extends KubeClient {
  /** What is watched besides Kubernetes' own resources. */
  readonly resources?: readonly Resource[];
  /** Where a leader's Lease is, by its name, if one of that name in another namespace would mislead. */
  readonly leaseNamespaces?: Readonly<Record<string, string>>;
  /** How many times more seldom than usual it is polled. Unless given, that is the topology's time scale. */
  readonly pollScale?: number;
  /** Refuses what cannot be done before anything is touched. `run` gives the release that was reached. */
  upgrade(typed: string, options: UpgradeOptions): { release: string; run(context: RunContext): Promise<string> };
  /** The turns in which all nodes are drained and rebooted. */
  rolls(context: RunContext, beforeDrain?: NodeHook): Promise<(() => Promise<void>)[]>;
  /** What a quiet cluster needs done every half minute. */
  exerciseWorkload(signal: AbortSignal): Promise<unknown>;
  /** Waits until trouble that has only just begun has cleared, or has had the time to fail a check. */
  waitUntilStable(signal: AbortSignal): Promise<void>;
  waitUntilReady(signal: AbortSignal): Promise<void>;
  /** Saves the cluster's state. A run that has `failed` gets more, which takes longer and ends at that signal. */
  collect(artifacts: ArtifactWriter, failed?: AbortSignal): Promise<void>;
  /** The body of a GET from the distro's own Prometheus. Nothing if it has none, or this user may not see it. */
  readonly askPrometheus?: (path: string, signal: AbortSignal) => Promise<string | undefined>;
  /** The way through the ingress router to a page that is always there. Nothing while the cluster has none. */
  readonly canaryRoute?: (signal: AbortSignal) => Promise<Endpoint | undefined>;
  readonly webConsole?: (signal: AbortSignal) => Promise<WebConsole>;
}

/** Where an etcd member answers. One that wants a client certificate has `credentials`, which rejects until there is one. */
export interface EtcdTarget extends Endpoint {
  readonly credentials?: (signal: AbortSignal) => Promise<Endpoint['tls']>;
}

/** What not every cluster offers. Sources, faults and a suite's calls each name the ones that they need. */
export interface Capabilities {
  readonly ssh: {
    /** Its commands run as root. */
    readonly guest: (name: string) => Host;
    readonly addressOf: (name: string) => string;
  };
  /** Each is safe to do twice. `on` and `reboot` return once the node lets the harness in. */
  readonly power: Readonly<
    Record<'on' | 'pause' | 'cut' | 'reboot', (node: string, signal: AbortSignal) => Promise<void>>
  >;
  /** What programs on the workstation need. */
  readonly workstation: {
    /** Writes a kubeconfig that leads through a tunnel, and gives what closes that. */
    readonly openKubeconfig: (file: string) => Promise<() => Promise<void>>;
    /** A folder with the cluster's own client, if the workstation has none and can run it. */
    readonly clientFolders: (context: Context) => Promise<string[]>;
  };
  /** virtsoak may keep objects of its own in the cluster, for its probes. */
  readonly writes: true;
  /** What the pods of the probes are made of. */
  readonly probePods: {
    /** An image that the nodes have. It rejects until the workload can be there. */
    readonly image: (signal: AbortSignal) => Promise<string>;
    /** Which programs that image has. */
    readonly tools: 'busybox' | 'rhel';
    /** The ClusterRole that a pod needs to read a folder of its node, where SELinux guards those. */
    readonly privileges?: string;
    /** The cluster gets a default StorageClass, and a pod that keeps data on it. */
    readonly storage: boolean;
  };
  readonly checkpoints: { readonly save: (name: string, context: Context) => Promise<void> };
  /** The libvirt host under the nodes. */
  readonly hypervisor: {
    readonly host: Host;
    readonly layout: Layout;
    readonly storageDir: () => Promise<string>;
    /** Where active faults are noted, if the cluster would outlive a killed run. */
    readonly faultsDir?: string;
  };
  readonly etcd: {
    /** A glob of folders on a master. */
    readonly logs: string;
    /** Where a member serves its health and its metrics. */
    readonly member: (master: string) => EtcdTarget;
    /** Where it serves etcd's own API. */
    readonly client: (master: string) => EtcdTarget;
  };
  /** The cluster's own image registry, as `name:port`, and the machine that it runs on. */
  readonly registry: { readonly address: string; readonly host: Host };
}

export type Capability = keyof Capabilities;

/** A cluster that a run holds, wherever it came from. */
export interface Cluster extends Partial<Capabilities> {
  readonly plan: Plan;
  readonly driver: Driver;
}

export type ClusterWith<Needs extends Capability> = Cluster & Pick<Capabilities, Needs>;

export function requireCapabilities<Needs extends Capability>(
  cluster: Cluster,
  needs: readonly Needs[],
  what: string,
): ClusterWith<Needs> {
  const lack = needs.find((need) => cluster[need] === undefined);
  if (lack === undefined) return cluster as ClusterWith<Needs>;
  throw new UsageError(
    lack === 'registry'
      ? `${what} uses the registry of a kubeadm cluster, and this one has none`
      : `${what} needs ${lack === 'ssh' ? 'SSH, which takes --node-ssh on' : 'more than virtsoak has of'} a cluster of --kubeconfig`,
  );
}

export function mastersOf({ plan }: Pick<Cluster, 'plan'>): string[] {
  return plan.nodes.filter((node) => node.role === 'master').map((node) => node.name);
}

/** How many times longer than usual things may take. An emulated CPU runs a control plane about ten times slower. */
export const timeoutScaleOf = ({ plan }: Pick<Cluster, 'plan'>): number =>
  (plan.virt === 'qemu' ? 10 : 1) * (plan.timeScale ?? 1);
