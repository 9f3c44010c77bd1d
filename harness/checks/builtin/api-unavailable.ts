import type { CheckDescription } from '../settings.js';

export default {
  id: 'api-unavailable',
  about: 'The API answers.',
  limits: { after: { type: 'duration', default: '15s', about: 'How long the API may be away.' } },
} satisfies CheckDescription;
