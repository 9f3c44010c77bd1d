import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { addressAt, layOut } from '../../../harness/libvirt/layout.js';
import { chooseSubnet, subnetsInUse } from '../../../harness/libvirt/subnet.js';
import { planOf } from '../topology/helpers.js';

const plan = await planOf('lab-ha');

describe('a layout', () => {
  const layout = (cluster, cidr = '192.168.200.0/24') => layOut(plan, cluster, cidr, randomUUID);

  test('gives each guest a fixed address and MAC', () => {
    const { network, guests } = layout('mine');
    expect(network).toMatchObject({ name: 'mine', gateway: '192.168.200.1' });
    expect(guests.map(({ domain, address, mac }) => `${domain} ${address} ${mac}`)).toEqual([
      'mine-master-0 192.168.200.10 52:54:00:a8:c8:0a',
      'mine-master-1 192.168.200.11 52:54:00:a8:c8:0b',
      'mine-master-2 192.168.200.12 52:54:00:a8:c8:0c',
      'mine-services 192.168.200.5 52:54:00:a8:c8:05',
    ]);
  });

  test("shares nothing with a neighbour's", () => {
    const owned = [layout('a'), layout('b', '192.168.201.0/24')].flatMap(({ owner, network, guests }) => [
      ...[owner, network.name, network.uuid, network.bridge],
      ...guests.flatMap(({ domain, uuid, mac, address }) => [domain, uuid, mac, address]),
    ]);
    expect(new Set(owned).size).toBe(owned.length);
  });

  test('has a bridge whose name the kernel takes, however long the name of the cluster', () => {
    expect(layout('a'.repeat(40)).network.bridge).toMatch(/^\w{1,15}$/);
  });

  test('counts addresses from the start of the subnet, across octets', () => {
    expect([addressAt('10.1.2.200/25', 1), addressAt('10.1.0.0/16', 513)]).toEqual(['10.1.2.129', '10.1.2.1']);
  });
});

describe('a subnet', () => {
  test.each([
    [[], '192.168.200.0/24'],
    [['192.168.200.0/24', '192.168.202.0/24'], '192.168.201.0/24'],
    [['192.168.200.77/32'], '192.168.201.0/24'],
    [['192.168.200.1/22'], '192.168.204.0/24'],
  ])('beside %j is %s', (used, chosen) => {
    expect(chooseSubnet('auto', used)).toBe(chosen);
  });

  test('that is asked for is taken if it is free, and otherwise refused with the clash', () => {
    expect(chooseSubnet('10.1.0.0/24', ['10.2.0.0/16'])).toBe('10.1.0.0/24');
    expect(() => chooseSubnet('10.1.0.0/24', ['10.0.0.0/8'])).toThrow('10.1.0.0/24 overlaps 10.0.0.0/8');
  });

  test('must be given when none is free', () => {
    expect(() => chooseSubnet('auto', ['192.168.0.0/16'])).toThrow('set network.cidr');
  });

  test('is in use by a route or a libvirt network, and not by a default route', async () => {
    const routes = ['default', '0.0.0.0/1', '128.0.0.0/1', '10.0.0.0/8', '172.16.0.9'].map((dst) => ({ dst }));
    const answers = {
      route: JSON.stringify(routes),
      'net-list': 'one\ntwo\ngone\n',
      one: "<ip address='192.168.122.1' netmask='255.255.254.0'>",
      two: "<ip family='ipv6' address='fd00::1' prefix='64'></ip><ip address='192.168.200.1' prefix='25'>",
    };
    const host = { run: async (argv) => ({ stdout: answers[argv.find((word) => word in answers)] ?? '' }) };
    expect(await subnetsInUse(host)).toEqual(['10.0.0.0/8', '172.16.0.9/32', '192.168.122.1/23', '192.168.200.1/25']);
  });
});
