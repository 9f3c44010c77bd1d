/**
 * What is known about a cluster, one fact at a time. Live sources and readers of saved files produce the same
 * observations, and checks and reports know nothing else.
 */

import type { LoggedErrorObservation, MetricNamesObservation } from './changes.js';
import type { EtcdHashesObservation } from './etcd-hashes.js';
import type { LoadRateObservation } from './load-rate.js';
import type { MeasureObservation } from './measure.js';
import type { NarrativeObservation } from './narrative.js';
import type { LostWriteObservation, ProbeObservation } from './probe.js';
import type { Symptom } from './symptom.js';
import type { UsageObservation } from './usage.js';

/** Milliseconds since the epoch. Live observations use the recorder's clock, whatever the guests' clocks say. */
export type Millis = number;

/** Where an observation was read: a file (relative to the run directory, for a run) or a live source. */
export interface Origin {
  readonly source: string;
  readonly line?: number;
  readonly text: string;
}

interface Observed<Kind extends string> {
  readonly kind: Kind;
  readonly at: Millis;
  readonly origin?: Origin;
}

export type Role = 'master' | 'worker';

/**
 * The families of live sources. `objects` is the API watches, whose subject is the resource (`pods`, `nodes`,
 * `events` and so on). `api` has the subject `endpoint`, and `load` the subject `host`. The subject
 * of the others is a node's name.
 */
export type SourceName =
  | 'api'
  | 'objects'
  | 'journal'
  | 'console'
  | 'etcd-log'
  | 'control-plane-log'
  | 'etcd'
  | 'disk'
  | 'guest'
  | 'load'
  | 'alerts'
  | 'metric-names'
  | 'usage'
  | 'probe'
  | 'probe-log';

/** Opens the history of a live run: what was asked for, and what will be watched. Saved evidence has none. */
export interface ClusterObservation extends Observed<'cluster'> {
  /** `kubernetes` is a cluster of `--kubeconfig` that is not OpenShift, whatever installed it. */
  readonly distro: string;
  readonly nodes: readonly DeclaredNode[];
  /** A check that needs a source that is not listed is `skipped`. */
  readonly sources: readonly SourceName[];
  /** How many times longer than usual the cluster takes to elect a leader and to start a pod. */
  readonly timeScale?: number;
}

export interface DeclaredNode {
  readonly name: string;
  readonly role: Role;
  readonly vcpus?: number;
  readonly memoryBytes?: number;
  readonly mounts?: readonly Mount[];
}

export interface Mount {
  readonly mount: string;
  /** The size of the device under it, and of the whole disk that holds the device. */
  readonly sizeBytes: number;
  readonly diskBytes?: number;
}

export type PhaseType =
  'provision' | 'install' | 'restore' | 'attach' | 'workload' | 'upgrade' | 'roll' | 'soak' | 'collect' | 'teardown';

/** A stretch of a run. Phases can nest: a soak holds rolls. */
export interface PhaseObservation extends Observed<'phase'> {
  readonly type: PhaseType;
  /** Unique in a run and the same in every run: `install`, `upgrade-1`, `soak-1`. */
  readonly name: string;
  readonly state: 'started' | 'passed' | 'failed' | 'cut-short';
  /** The release of an install or upgrade. */
  readonly release?: string;
  /** When a soak is due to end. */
  readonly until?: Millis;
  /** Of a teardown: it left the cluster there. */
  readonly kept?: boolean;
  readonly error?: string;
}

/** Planned work on one node. It explains a disruption that would otherwise be a failure. */
export interface StepObservation extends Observed<'step'> {
  readonly node: string;
  /** `control-plane` replaces the node's static pods. `reboot` ends when the node is Ready again. `recover` follows an expected fault. */
  readonly step: 'control-plane' | 'drain' | 'reboot' | 'uncordon' | 'recover';
  readonly state: 'started' | 'passed' | 'failed' | 'cut-short';
}

/** The harness has an OpenShift pool rolled. It ends once the cluster is whole again, well after the last reboot. */
export interface RolloutObservation extends Observed<'rollout'> {
  readonly pool: string;
  readonly state: 'started' | 'ended';
}

/** A fault that a suite injected or undid. It is no excuse for a check that is there to catch it. */
export interface FaultObservation extends Observed<'fault'> {
  readonly id: number;
  /** As in `kill-node`. Older runs lack it. */
  readonly type?: string;
  readonly state: 'injected' | 'undone';
  readonly description: string;
  readonly node?: string;
  /** Of a fault that the cluster is to survive: what is then away by plan. `control-plane` includes the node. */
  readonly expected?: 'node' | 'control-plane';
}

/** Failures of a check that begin between `started` and `ended` are warnings. */
export interface TolerateObservation extends Observed<'tolerate'> {
  readonly check: string;
  readonly state: 'started' | 'ended';
}

/** A source lost contact (`opened`) or regained it (`closed`). Each source begins inside a gap. */
export interface GapObservation extends Observed<'gap'> {
  readonly source: SourceName;
  readonly subject: string;
  readonly state: 'opened' | 'closed';
  readonly reason?: string;
  /** On closing: what happened meanwhile was read afterwards, as a journal is from its cursor. */
  readonly filled?: boolean;
  /** On closing: this user may not read it, so it is not watched after all. */
  readonly forbidden?: boolean;
}

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason?: string;
  readonly message?: string;
  /** By the cluster's clock. */
  readonly since?: Millis;
}

export interface NodeObservation extends Observed<'node'> {
  readonly name: string;
  readonly unschedulable: boolean;
  readonly conditions: readonly Condition[];
  readonly kubeletVersion?: string;
  readonly bootId?: string;
  readonly addresses?: readonly string[];
  /** By the cluster's clock, as is `cordonedAt`. */
  readonly createdAt?: Millis;
  readonly cordonedAt?: Millis;
  /** What OpenShift's machine-config daemon is doing to the node. Absent when it is idle. */
  readonly update?: { readonly state: 'draining' | 'working' | 'degraded'; readonly reason?: string };
  readonly deleted?: boolean;
}

export interface ContainerState {
  readonly name: string;
  readonly image?: string;
  readonly ready: boolean;
  readonly restarts: number;
  readonly waiting?: { readonly reason: string; readonly message?: string };
  /** When it was last started, if it is running. By the cluster's clock. */
  readonly startedAt?: Millis;
  /** It has exited and has not been started again. `lastExit` is then that exit. */
  readonly exited?: boolean;
  /** Set where one entry stands for this many containers and sums their restarts, as a row of a table does. */
  readonly standsFor?: number;
  readonly lastExit?: {
    readonly code: number;
    readonly reason?: string;
    readonly at?: Millis;
    readonly ranMs?: number;
  };
}

export interface PodObservation extends Observed<'pod'> {
  readonly namespace: string;
  readonly name: string;
  readonly uid?: string;
  readonly node?: string;
  readonly phase?: string;
  /** Why the kubelet refused or evicted it. */
  readonly evicted?: string;
  /** By the cluster's clock. */
  readonly startedAt?: Millis;
  readonly labels?: Readonly<Record<string, string>>;
  /** The first of its conditions PodScheduled and Ready that is not true. */
  readonly unready?: Condition;
  /** It has been asked to go. `dueAt` is the end of its grace period, by the cluster's clock. */
  readonly terminating?: {
    readonly dueAt?: Millis;
    readonly graceMs?: number;
    readonly finalizers?: readonly string[];
  };
  /** It was read from `describe`, which has no clock. The pod is at least as old as its events. */
  readonly described?: boolean;
  /** Its containers are meant to exit, as a Job's are. */
  readonly finite?: boolean;
  /** The uid of the DaemonSet that it belongs to. */
  readonly daemonSet?: string;
  /** Init containers too. */
  readonly containers: readonly ContainerState[];
  readonly deleted?: boolean;
}

export interface EventObservation extends Observed<'event'> {
  /** `pod/NAMESPACE/NAME` or `node/NAME`. */
  readonly subject: string;
  readonly reason: string;
  readonly message: string;
  readonly count: number;
  readonly type?: 'Normal' | 'Warning';
  /** When the first of `count` happened, by the cluster's clock. */
  readonly firstAt?: Millis;
  /** Its message is a known symptom, which follows it as an observation of its own. */
  readonly known?: boolean;
}

/** A Deployment, a StatefulSet or a DaemonSet. */
export interface ControllerObservation extends Observed<'controller'> {
  /** `controller` is for a row of a table that does not say which. */
  readonly type: 'deployment' | 'statefulset' | 'daemonset' | 'controller';
  readonly namespace: string;
  readonly name: string;
  readonly uid?: string;
  readonly desired: number;
  readonly available: number;
  readonly updated?: number;
  /** The condition in which it says what keeps it from its replicas. */
  readonly blocked?: Condition;
  /** By the cluster's clock. */
  readonly createdAt?: Millis;
  readonly generation?: number;
  readonly observedGeneration?: number;
  /** A digest of its pod template. */
  readonly template?: string;
  /** The revision that it is rolling out. A DaemonSet's shows only in the labels of its pods. */
  readonly revision?: string;
  readonly deleted?: boolean;
}

/** A CertificateSigningRequest. */
export interface CsrObservation extends Observed<'csr'> {
  readonly name: string;
  readonly state: 'pending' | 'approved' | 'denied';
  readonly signer?: string;
  readonly requestor?: string;
  /** The node that the certificate is for. */
  readonly node?: string;
  /** By the cluster's clock. */
  readonly createdAt?: Millis;
  readonly deleted?: boolean;
}

/** The lease of the scheduler's or the controller manager's leader, when it lapses, is renewed again or changes hands. */
export interface LeaseObservation extends Observed<'lease'> {
  readonly name: string;
  readonly holder?: string;
  readonly lapsed: boolean;
}

/** A Prometheus alert that is firing. */
export interface AlertObservation extends Observed<'alert'> {
  readonly name: string;
  readonly severity?: string;
  readonly message?: string;
  /** What it is about, as `namespace=shop pod=cart-1`. */
  readonly about?: string;
  readonly since?: Millis;
  /** A run also records when it has ceased to fire. */
  readonly resolved?: boolean;
}

/** The alarms that etcd has raised, such as NOSPACE. A run records a member's answer when it changes. */
export interface EtcdAlarmsObservation extends Observed<'etcd-alarms'> {
  readonly member?: string;
  readonly alarms: readonly string[];
}

export interface LabelRequirement {
  readonly key: string;
  readonly operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  readonly values?: readonly string[];
}

/** A PodDisruptionBudget. */
export interface BudgetObservation extends Observed<'budget'> {
  readonly namespace: string;
  readonly name: string;
  readonly disruptionsAllowed: number;
  /** The pods that it covers meet all of these. Absent if it covers none. */
  readonly selector?: readonly LabelRequirement[];
  readonly deleted?: boolean;
}

/** An OpenShift ClusterOperator. */
export interface OperatorObservation extends Observed<'operator'> {
  readonly name: string;
  readonly conditions: readonly Condition[];
}

/** OpenShift's ClusterVersion. */
export interface VersionObservation extends Observed<'version'> {
  /** The release being applied, or the last one applied. */
  readonly release: string;
  readonly state: 'installing' | 'upgrading' | 'completed';
  /** When work on `release` began, by the cluster's clock. */
  readonly startedAt?: Millis;
  readonly conditions: readonly Condition[];
}

/** An OpenShift MachineConfigPool. */
export interface PoolObservation extends Observed<'pool'> {
  readonly name: string;
  readonly machines: number;
  readonly updated: number;
  readonly conditions: readonly Condition[];
}

/** What a known message of a log or an event means, whichever release worded it. */
export interface SymptomObservation extends Observed<'signal'>, Symptom {}

/** A log line that matched one of the user's rules. */
export interface RuleMatchObservation extends Observed<'rule-match'> {
  readonly rule: string;
  readonly node?: string;
}

/** A rule's pattern gave no answer on this line, and was tried on no later one. */
export interface RuleAbandonedObservation extends Observed<'rule-abandoned'> {
  readonly rule: string;
  readonly reason: string;
  readonly node?: string;
}

export type EvidenceKind =
  | 'pods'
  | 'nodes'
  | 'events'
  | 'controllers'
  | 'csrs'
  | 'alerts'
  | 'budgets'
  | 'operators'
  | 'versions'
  | 'pools'
  | 'intervals'
  | 'kubelet-log'
  | 'etcd-log'
  | 'etcd-health'
  | 'kernel-log'
  | 'systemd-log'
  | 'installer-log'
  | 'drain-log'
  | 'client-log'
  | 'log';

/** A saved file, which covers the time from `at` to `until`. These come before all that was read from the files. */
export interface EvidenceObservation extends Observed<'evidence'> {
  /** As in the origins of what was read from it. */
  readonly source: string;
  readonly holds: readonly EvidenceKind[];
  readonly until: Millis;
  /** Gathering takes a while, so its objects may have been listed as early as this. */
  readonly listedAfter?: Millis;
}

/** One request through the cluster's API endpoint, each second. A request that the host could not carry is a gap. */
export interface ApiProbeObservation extends Observed<'api-probe'> {
  readonly ok: boolean;
  /** The request ended at `at`, and was sent this long before. */
  readonly tookMs: number;
  readonly error?: string;
}

/**
 * What an etcd member says of itself. It is asked each second, but most answers that only repeat `healthy` are left out.
 * A member that the host could not be asked about is a gap.
 */
export interface EtcdStatusObservation extends Observed<'etcd-status'> {
  /** The name of its node. */
  readonly member: string;
  /** `healthy` means that it served a read that needs a quorum. `down` means that it did not answer. */
  readonly state: 'healthy' | 'unhealthy' | 'down';
  /** Of a run's request that failed: it was sent this long before `at`. */
  readonly tookMs?: number;
  readonly error?: string;
}

/**
 * Prometheus buckets: pairs of an upper bound in seconds and the count up to it since the process started. Those after
 * the first that holds all of `count` may be left out.
 */
export interface Histogram {
  readonly buckets: readonly (readonly [number, number])[];
  readonly count: number;
}

/** A scrape of an etcd member, every few seconds. */
export interface EtcdMetricsObservation extends Observed<'etcd-metrics'> {
  readonly member: string;
  readonly hasLeader: boolean;
  readonly isLeader: boolean;
  readonly leaderChanges: number;
  /** Of a member that has just served a read with a quorum, and so has all writes before that. */
  readonly revision?: number;
  readonly fsync: Histogram;
  readonly commit: Histogram;
}

/** The use of one filesystem of a node, every few seconds. */
export interface DiskObservation extends Observed<'disk'> {
  readonly node: string;
  readonly mount: string;
  readonly sizeBytes: number;
  readonly availableBytes: number;
}

/** The hardware that a node sees from inside, after each boot and each change. */
export interface GuestObservation extends Observed<'guest'> {
  readonly node: string;
  readonly vcpus: number;
  readonly memoryBytes: number;
  readonly mounts: readonly Mount[];
}

/** Who had the hypervisor's CPUs since the sample before. Each share is a number of CPUs. */
export interface CpuUse {
  readonly overMs: number;
  /** What the cluster's guests got, and the most that they could have used. */
  readonly cluster: number;
  readonly vcpus: number;
  /** All other processes, with other clusters and the harness itself. */
  readonly others: number;
  /** The part of `cluster` and `others` that ran at a low priority. */
  readonly niced: number;
  /** What the machine that the hypervisor itself runs on withheld. */
  readonly stolen: number;
  readonly idle: number;
  /** How many tasks were running or waiting to. */
  readonly runnable: number;
}

/** The hypervisor's one-minute load average, every few seconds. */
export interface LoadObservation extends Observed<'load'> {
  readonly load: number;
  readonly cpus: number;
  /** Absent where the cluster's own share is not known. */
  readonly cpu?: CpuUse;
  /** Its `MemAvailable`, in bytes. */
  readonly freeMemory?: number;
  /** It has no memory left, or no room for the guests' disks, so nothing since the sample before is their own fault. */
  readonly full?: true;
}

/** How far a node's clock is ahead of the recorder's, at first contact and whenever its log shows a jump. */
export interface ClockObservation extends Observed<'clock'> {
  readonly node: string;
  readonly aheadMs: number;
}

export type Observation =
  | ClusterObservation
  | PhaseObservation
  | StepObservation
  | RolloutObservation
  | FaultObservation
  | TolerateObservation
  | GapObservation
  | NodeObservation
  | PodObservation
  | EventObservation
  | ControllerObservation
  | CsrObservation
  | LeaseObservation
  | AlertObservation
  | EtcdAlarmsObservation
  | BudgetObservation
  | OperatorObservation
  | VersionObservation
  | PoolObservation
  | SymptomObservation
  | RuleMatchObservation
  | RuleAbandonedObservation
  | EvidenceObservation
  | ApiProbeObservation
  | ProbeObservation
  | LostWriteObservation
  | MeasureObservation
  | LoadRateObservation
  | EtcdStatusObservation
  | EtcdMetricsObservation
  | EtcdHashesObservation
  | LoggedErrorObservation
  | MetricNamesObservation
  | UsageObservation
  | DiskObservation
  | GuestObservation
  | ClockObservation
  | LoadObservation
  | NarrativeObservation;

export type ObservationOf<Kind extends Observation['kind']> = Extract<Observation, { kind: Kind }>;

/** An observation that the recorder has yet to put a time on. */
export type Unstamped<Each = Observation> = Each extends Observation
  ? Omit<Each, 'at'> & { readonly at?: Millis }
  : never;

/** Hands an observation to the recorder. */
export type Emit = (observation: Unstamped) => void;
