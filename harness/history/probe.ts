/** What each of virtsoak's own probes asks. */
export const builtinProbes: Readonly<Record<string, string>> = {
  api: 'a read from the API',
  'api-write': 'a write to the API',
  'new-pod': 'the start of a new pod',
  dns: "a lookup in the cluster's DNS",
  service: "a request to the workload's Service",
  'pod-network': 'a request from pod to pod',
  route: 'a request through the ingress router',
};

export const isBuiltinProbe = (name: string): boolean => Object.hasOwn(builtinProbes, name);

/** A probe's state has changed. It stays so until the next observation with the same name, node and peer. */
export interface ProbeObservation {
  readonly kind: 'probe';
  readonly at: number;
  readonly origin?: undefined;
  readonly name: string;
  /** The node on which it runs, for a probe inside the cluster, and the node that it asks, if it asks one. */
  readonly node?: string;
  readonly peer?: string;
  /** `unknown` means that it is no longer heard from, or no longer run. */
  readonly state: 'ok' | 'slow' | 'failed' | 'unknown';
  readonly error?: string;
  /** How long before this the request that failed or was slow was sent. */
  readonly tookMs?: number;
}

/** Something that had been acknowledged as written was not there when it was read back. */
export interface LostWriteObservation {
  readonly kind: 'lost-write';
  readonly at: number;
  readonly origin?: undefined;
  /** Such as `configmap/NAMESPACE/NAME`. */
  readonly subject: string;
  /** Writes are numbered in their order. */
  readonly acknowledged: number;
  /** Absent if nothing was there. */
  readonly found?: number;
}
