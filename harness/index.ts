export type { Fault } from './cluster/fault.js';
export { expect, test } from './run/worker/fixtures.js';
export type { Cluster, ClusterNode, Fixtures } from './run/worker/types.js';
