import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { describeLab, history, json, read, resultOf, useEmptyLab, virtsoak, work } from '../lab/lab.js';
import { inLibvirt, useRemoteLab } from '../lab/remote.js';

const findings = ({ checks }) => checks.flatMap((check) => check.findings);
const notAboutGaps = (run) => findings(run).filter(({ subject }) => !subject.startsWith('gap/'));

describeLab('a hypervisor that goes away', () => {
  useEmptyLab();
  const lab = useRemoteLab();
  const run = (...args) => lab.start(['run', ...args, '--cluster', 'kept', '--json']);
  const onNode = async (...argv) => (await virtsoak('ssh', 'kept', 'master-0', '--', ...argv)).stdout.trim();
  const withoutLink = async (how, seconds) => {
    lab.link[how]();
    await setTimeout(seconds * 1000);
    lab.link.mend();
  };
  const withoutLibvirt = (seconds) =>
    lab.sh(
      `pid=$(cat /run/libvirtd.pid); kill "$pid"; while [ -e "/proc/$pid" ]; do sleep 0.1; done; sleep "$1"
      setsid libvirtd --daemon </dev/null >/dev/null 2>&1`,
      `${seconds}`,
    );

  test('builds a cluster to try it on', async () => {
    const up = await lab.start(['up', '-t', 'lab-single', '--name', 'kept']).ended;
    expect(up.code, up.all).toBe(0);
  });

  test.for(['cut', 'stall'])(
    'for a minute of a soak (%s) costs no line, and the cluster is not blamed',
    async (how) => {
      const since = await onNode('date', '+@%s');
      const running = run(...work('count'), '--duration', '72s');
      await running.said(/soak-1 started/);
      await withoutLibvirt(2);
      await withoutLink(how, 60);
      const result = await resultOf(running);
      expect([result.code, notAboutGaps(result)], result.all).toEqual([0, []]);
      expect(findings(result)).toContainEqual(
        expect.objectContaining({ severity: 'warn', subject: 'gap/api/endpoint' }),
      );

      const written = await onNode('journalctl', '--identifier=tick', '--output=cat', `--since=${since}`);
      const counted = written.split('\n').slice(written.split('\n').lastIndexOf('1'));
      const copied = read(result.dir, 'evidence/master-0/journal.log').match(/(?<= tick: )\d+/g);
      expect(counted.length).toBeGreaterThan(500);
      expect(copied.slice(copied.indexOf('1'))).toEqual(counted);
    },
  );

  test.for([
    ['the link is cut', () => withoutLink('cut', 8)],
    ['libvirtd is stopped', () => withoutLibvirt(8)],
  ])('a node is drained and rebooted once though %s in each step', async ([, outage]) => {
    const boots = async () => (await onNode('journalctl', '--list-boots', '--quiet')).split('\n').length;
    const before = await boots();
    const running = run(...work('roll'));
    for (const step of ['drain', 'reboot']) {
      await running.said(new RegExp(`master-0: ${step}`));
      await outage();
    }
    const result = await resultOf(running);
    expect([result.code, notAboutGaps(result), await boots()], result.all).toEqual([0, [], before + 1]);
  });

  test("a suite's command that was cut off is not run again, and gives no verdict", async () => {
    const running = run(...work('once'));
    await expect.poll(() => onNode('cat', '/root/once'), { timeout: 60_000 }).toBe('ran');
    await withoutLink('cut', 2);
    const result = await resultOf(running);
    expect([result.code, result.tests[0].message], result.all).toEqual([
      3,
      expect.stringContaining('no contact with ssh://hv'),
    ]);
    expect(await onNode('cat', '/root/once')).toBe('ran');
  });

  test('for good ends the run with no verdict, and leaves the cluster as it was', async () => {
    const running = run(...work('soak'));
    await running.said(/soak-1 started/);
    lab.link.cut();
    const result = await resultOf(running);
    expect([result.code, result.errors, notAboutGaps(result)], result.all).toEqual([
      3,
      [expect.stringMatching(/^no contact with ssh:\/\/hv.*away for 5m$/)],
      [],
    ]);
    expect(history(result.dir).filter(({ kind, ok }) => kind === 'api-probe' && !ok)).toEqual([]);
    expect((await json('ls')).clusters).toMatchObject([{ standing: 'kept', running: 2 }]);
    expect((await virtsoak('down', 'kept')).code).toBe(0);
  });

  /** A run that has been asked to end while its host cannot be reached. */
  async function strandedRun() {
    const running = lab.start(['run', 'smoke', '-t', 'lab-single', '--json']);
    await running.said(/install .* started/);
    lab.link.cut();
    running.child.kill('SIGINT');
    await running.said(/teardown started/);
    // Also the second in which another Ctrl-C counts as an echo of the first.
    await setTimeout(2000);
    return running;
  }

  test('in a teardown only holds it up', async () => {
    const running = await strandedRun();
    lab.link.mend();
    const result = await resultOf(running);
    expect([result.code, result.phases.at(-1).outcome, await inLibvirt(lab)], result.all).toEqual([130, 'passed', []]);
  });

  test('a second Ctrl-C does not wait for it, and prints a command that cleans up', async () => {
    const running = await strandedRun();
    running.child.kill('SIGINT');
    const { code, stderr } = await running.ended;
    expect([code, stderr]).toEqual([130, expect.stringContaining('to clean up: virtsoak down')]);
    lab.link.mend();
    expect(await inLibvirt(lab)).not.toEqual([]);
    const down = await lab.start(/to clean up: virtsoak (.*)/.exec(stderr)[1].split(' ')).ended;
    expect([down.code, await inLibvirt(lab)], down.all).toEqual([0, []]);
  });
});
