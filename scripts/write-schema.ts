import { writeFile } from 'node:fs/promises';
import { packagePath } from '../harness/support/package.js';
import { topologyJsonSchema } from '../harness/topology/json-schema.js';

await writeFile(packagePath('topologies', 'topology.schema.json'), topologyJsonSchema());
