import os from 'node:os';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadTopology } from '../../../harness/topology/load.js';
import { file, okd, only, planOf, problemsOf, small, write } from './helpers.js';

describe('YAML as people save it', () => {
  test.each([
    ['a byte-order mark', `\ufeff${small}`],
    ['CRLF', small.replaceAll('\n', '\r\n')],
    ['CR', small.replaceAll('\n', '\r')],
    ['document markers', `---\n${small}---\n`],
    ['a YAML 1.1 directive', `%YAML 1.1\n---\n${small}`],
    ['quoted numbers', small.replace('vcpus: 2', 'vcpus: "2"').replace('version: 1', "version: '1'")],
    ['a leading v', small.replace('1.33.4', 'v1.33.4')],
    ['other spellings of sizes', small.replace('2GiB', '2048 Mi').replace('6GiB', '6g')],
    ['an emptied section', `${small}checks:\n  # drain-stuck: { after: 1m }\n`],
  ])('%s changes nothing', async (_, text) => {
    expect(await planOf(file(text))).toEqual(await planOf(file(small)));
  });

  test('anchors and merge keys work, and own keys win', async () => {
    const text = `${small.replace('master:', 'master: &node')}  worker:\n    vcpus: 1\n    <<: *node\n`;
    const [master, worker] = (await planOf(file(text))).nodes;
    expect(worker).toEqual({ ...master, name: 'worker-0', group: 'worker', role: 'worker', vcpus: 1 });
  });

  test.each(['007', '1e3', 'true', '0x10', '123'])('the name %s stays as typed', async (name) => {
    expect((await planOf(file(small.replace('small', name)))).name).toBe(name);
  });

  const bomb = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join('\n');
  test.each([
    ['nothing', '', 't.yaml: the file is empty'],
    ['only comments', '# soon\n', 't.yaml: the file is empty'],
    ['a list', '- a\n', 't.yaml:1: the file is a list'],
    ['a tab', small.replace('  distro', '\tdistro'), 't.yaml:4: a tab indents this line'],
    ['a no-break space', small.replace('name: ', 'name:\u00a0'), 't.yaml:2: a no-break space'],
    ['a code fence', `\`\`\`yaml\n${small}\`\`\`\n`, 't.yaml:1: a Markdown code fence'],
    ['a key left blank', `${small}    count:\n`, 't.yaml:12: nodes.master.count: an empty value is not allowed'],
    ['a comma in a number', `${small}      - { size: 1GiB, mount: /a, iops: 3,000 }\n`, 'disks.1.000: unknown key'],
    ['no space after a colon', `${small}network: { domain:lab }\n`, 'network.domain:lab: unknown key'],
    ['an open bracket', `${small}rules: [\n`, 'not valid YAML'],
    ['a duplicate key', `${small}name: other\n`, 't.yaml:12: name: duplicate key, first on line 2'],
    ['two documents', `${small}---\nname: other\n`, 't.yaml:13: a second YAML document'],
    ['a tag', `${small}rules: !include rules.yaml\n`, 't.yaml:12: ! starts a YAML tag'],
    ['an alias of itself', `${small}network: &n { cidr: *n }\n`, 't.yaml:12: network.cidr: no anchor n'],
    ['a merged scalar', `${small}network: { <<: auto }\n`, 'only maps merge'],
    ['an unfilled template', `${small}network: {{ net }}\n`, 'a key is not plain text'],
    ['an alias bomb', `a0: &a0 x\n${bomb}\n`, 'more than 10000 values'],
    ['deep nesting', `a: ${'['.repeat(50)}${']'.repeat(50)}`, 'nested more than 20 deep'],
    ['__proto__', `${small}__proto__: { virt: lxc }\n`, 't.yaml:12: __proto__: not allowed'],
    ['too much', '#'.repeat(256 * 1024 + 1), 'larger than the limit of 256KiB'],
    ['UTF-16', Buffer.from(`\ufeff${small}`, 'utf16le'), 'save it as UTF-8'],
    ['a newer version', 'version: 2\nclusters: []\n', 't.yaml:1: version: 2 is newer than this virtsoak'],
  ])('a file with %s is refused', async (_, content, message) => {
    expect(await problemsOf(file(content))).toEqual(only(message));
  });

  test('a folder or a misspelt shipped name is refused', async () => {
    expect(await problemsOf(os.tmpdir())).toEqual(only('is a folder'));
    expect(await problemsOf('lab-singel')).toEqual(only('did you mean lab-single?'));
    expect(await problemsOf('lab-ha.yaml')).toEqual(only('did you mean lab-ha?'));
    expect(await problemsOf('nightly')).toEqual(only('give a path, or one of lab-chain, lab-ha'));
  });
});

describe('extends', () => {
  test('maps merge, lists replace and null removes', async () => {
    const plan = await planOf(
      file(
        'extends: lab-chain\nvirt: null\ncluster: { upgrades: [1.33.5] }\nnodes: { worker: ~, master: { vcpus: 4 } }',
      ),
    );
    expect(plan).toMatchObject({ virt: 'kvm', cluster: { release: '1.33.4', upgrades: ['1.33.5'] } });
    expect(plan.nodes).toMatchObject([{ name: 'master-0', vcpus: 4, memoryBytes: 3 * 2 ** 30 }]);
  });

  test('a problem names the file that holds it', async () => {
    const top = write({
      'top.yaml': 'extends: sub/middle.yaml\nvirt: kmv\n',
      'sub/middle.yaml': 'extends: ../base.yaml\nnodes:\n  master:\n    count: 2\n',
      'base.yaml': small.replace('2GiB', '2048'),
    });
    expect((await problemsOf(top)).map((line) => line.split(': ', 2).join(' ')).sort()).toEqual([
      'base.yaml:9 nodes.master.memory',
      'sub/middle.yaml:4 nodes.master.count',
      'top.yaml:2 virt',
    ]);
  });

  test('a path is relative to the file that gives it, or to the working directory in a flag', async () => {
    const top = write({
      'top.yaml': 'extends: sub/base.yaml\n',
      'sub/base.yaml': `extends: ${okd}\ncluster: { pullSecret: secret.json }\n`,
    });
    expect((await planOf(top)).cluster.pullSecret).toBe(path.join(path.dirname(top), 'sub/secret.json'));
    expect((await planOf(top, 'cluster.pullSecret=s.json')).cluster.pullSecret).toBe(path.resolve('s.json'));
    expect((await planOf(okd)).cluster.pullSecret).toBe(path.join(os.homedir(), 'pull-secret.json'));
  });

  test('a cycle is refused', async () => {
    const first = write({ 'a.yaml': 'extends: b.yaml', 'b.yaml': 'extends: ./a.yaml' });
    expect(await problemsOf(first)).toEqual(
      only('b.yaml:1: extends: ./a.yaml closes a cycle (a.yaml -> b.yaml -> a.yaml)'),
    );
  });

  test('without its base, a file is not blamed for what the base would give', async () => {
    expect(await problemsOf(file('extends: lab-hq\nvirt: lxd\n'))).toEqual([
      expect.stringMatching(/^t.yaml:1: extends: .* did you mean lab-ha\?$/),
      't.yaml:2: virt: lxd is not allowed here; did you mean lxc?',
    ]);
  });

  test.each([
    ['extends: lab-chain\nnodes:\n  worker:\n', 't.yaml:3: nodes.worker: has no value; write null'],
    ['extends: lab-chain\nnodes: { wroker: null }\n', 'nothing to remove here; did you mean worker?'],
    ['extends: [lab-ha, lab-chain]\n', 'extends: a list names no file'],
  ])('%j is refused', async (text, message) => {
    expect(await problemsOf(file(text))).toEqual(only(message));
  });

  test.each([
    [okd, { set: ['cluster.pullSecret=s.json', 'nodes.master.disks.1.size=21.5 GB', 'network=null'] }],
    ['lab-chain', { set: ['name=007', 'rules=[{name: x, pattern: 1.30, count: 0, window: 1h}]'], release: 'v1.33.0' }],
  ])('the resolved file of %s loads to the same plan from elsewhere', async (topology, overrides) => {
    const loaded = await loadTopology(topology, overrides);
    expect(loaded.resolvedYaml).not.toContain('extends');
    expect(await loadTopology(file(loaded.resolvedYaml))).toEqual(loaded);
  });
});
