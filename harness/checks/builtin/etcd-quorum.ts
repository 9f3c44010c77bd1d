import type { CheckDescription } from '../settings.js';

export default {
  id: 'etcd-quorum',
  about: 'etcd keeps a quorum.',
  limits: { after: { type: 'duration', default: '10s', about: 'How long etcd may be without a quorum.' } },
} satisfies CheckDescription;
