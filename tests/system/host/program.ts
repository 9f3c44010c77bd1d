// A process of its own that uses a host, for what cannot be seen from inside the test runner.
import { localHost } from '../../../harness/host/local.js';
import { pinnedHost } from '../../../harness/host/pinned.js';
import { forwardPort } from '../../../harness/host/tunnel.js';

const { pinned, action, argv } = JSON.parse(process.env.SCENE!);
const host = pinned ? pinnedHost(pinned) : localHost();

if (action === 'interact') {
  process.exitCode = await host.interact(argv);
} else if (action === 'run') {
  process.on('SIGINT', () => console.log('interrupted'));
  console.log((await host.run(argv)).stdout.trim());
} else {
  const forwarded = await forwardPort(host, '127.0.0.1', 1);
  host.run(['sleep', '600']).catch((error) => console.log(error.message));
  await host.lines(['yes'], { signal: new AbortController().signal }).next();
  await forwarded.close();
}
await host.close();
