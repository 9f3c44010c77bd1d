import type { CheckDescription } from '../settings.js';

export default {
  id: 'drain-stuck',
  about: 'Every drain ends.',
  limits: { after: { type: 'duration', default: '10m', about: 'How long one node may take to drain.' } },
} satisfies CheckDescription;
