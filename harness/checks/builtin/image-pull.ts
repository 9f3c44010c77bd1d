import type { CheckDescription } from '../settings.js';

export default {
  id: 'image-pull',
  about: 'Every image can be pulled.',
  limits: { after: { type: 'duration', default: '5m', about: 'How long pulls of one image may keep failing.' } },
} satisfies CheckDescription;
