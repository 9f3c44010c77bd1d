/** The meanings of known messages. Readers know the wordings, and checks know only these names. */
export type SymptomName =
  // Images and containers
  | 'pull-failed'
  | 'pull-backoff'
  | 'pulled'
  | 'crash-backoff'
  | 'oom-kill'
  | 'pod-evicted'
  | 'pod-removed'
  // Static pods: a manifest that is wrong, and one that was read while it was empty
  | 'manifest-invalid'
  | 'manifest-empty'
  // Disks: the condition and its end, its symptoms, an early warning, and a pod refused or evicted for it
  | 'disk-pressure'
  | 'disk-relieved'
  | 'disk-full'
  | 'disk-low'
  | 'pod-displaced'
  // Nodes: the condition and its end, a complaint that keeps a kubelet from being ready, and a planned reboot
  | 'node-not-ready'
  | 'node-ready'
  | 'node-unwell'
  | 'node-rebooting'
  // Drains
  | 'drain-started'
  | 'evicting'
  | 'eviction-refused'
  | 'evicted'
  | 'drain-failed'
  | 'drain-ended'
  // etcd
  | 'etcd-leader-lost'
  | 'etcd-election'
  | 'etcd-leader-elected'
  | 'etcd-no-quorum'
  | 'etcd-stopped'
  | 'etcd-slow-fsync'
  | 'etcd-slow-apply'
  | 'etcd-slow-read'
  | 'etcd-late-heartbeat'
  | 'etcd-rejected'
  // The API as its clients see it
  | 'api-unreachable'
  | 'api-down'
  | 'api-up'
  | 'cert-expired'
  // OpenShift
  | 'operator-degraded'
  | 'operator-not-degraded'
  | 'operator-unavailable'
  | 'operator-available'
  | 'upgrade-stalled'
  | 'rollout-complete'
  // A program's panic and more about it, its fatal line, two fatal lines that have an ordinary reason, and its next success
  | 'panic'
  | 'panic-detail'
  | 'fatal'
  | 'lease-lost'
  | 'kubelet-unconfigured'
  | 'recovered'
  // The kernel
  | 'kernel-oops'
  | 'kernel-stall'
  | 'kernel-io-error'
  // On a console: a step of the boot that failed, and a boot that goes no further
  | 'boot-error'
  | 'boot-stopped'
  // systemd's services
  | 'unit-failed'
  | 'unit-restarting'
  | 'unit-up'
  // How a saved log ends
  | 'tool-failed'
  | 'tool-succeeded'
  | 'retrying'
  | 'error-repeated'
  | 'error-last'
  | 'error-unanswered';

/** A log of no more lines than this is an extract: someone chose these lines. */
export const extractLines = 200;

export interface Symptom {
  readonly signal: SymptomName;
  readonly node?: string;
  /** `NAMESPACE/NAME`, or the name alone where the message gives no more. */
  readonly pod?: string;
  readonly container?: string;
  /** What it is about: an image, a manifest, an endpoint, an operator, a process or a client's address. */
  readonly object?: string;
  /** The error, in the emitter's words. */
  readonly detail?: string;
  /** The duration that the message reports. */
  readonly tookMs?: number;
  /** The number of attempts, restarts or repeats that it reports. */
  readonly count?: number;
  /** Set on what came from a Kubernetes event, which is repeated less often than a log line. */
  readonly event?: { readonly count: number; readonly firstAt?: number };
}
