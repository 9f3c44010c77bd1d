import { expect, test, vi } from 'vitest';
import { createFaults } from '../../../harness/cluster/faults.js';
import { never } from '../run/helpers.js';
import { planOf } from '../topology/helpers.js';

test('a fault that cannot be undone does not leave the earlier ones in place', async () => {
  const guests = { 'master-0': { run: vi.fn() }, 'master-1': { run: vi.fn() } };
  const layout = { guests: Object.keys(guests).map((name) => ({ name })) };
  const emit = vi.fn();
  const faults = createFaults({ plan: await planOf('lab-ha'), layout, guest: (name) => guests[name] }, emit);
  for (const node of Object.keys(guests)) await faults.inject({ type: 'fill-disk', node }, never());
  guests['master-1'].run.mockRejectedValue(new Error('no contact with master-1'));

  await expect(faults.undoAll(never())).rejects.toThrow('no contact with master-1');
  expect(emit.mock.calls.flat().filter(({ state }) => state === 'undone')).toMatchObject([{ node: 'master-0' }]);
});
