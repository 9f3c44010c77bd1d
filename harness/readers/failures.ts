import type { Symptom, SymptomName } from '../history/symptom.js';
import { kindsOf } from './log-format.js';
import { entryOf } from './severity.js';
import { capture } from './signatures/signature.js';
import { clip, plainMessage } from './symptoms.js';

/* Failures that are known by the format in which Go, the kernel and systemd report them, whatever went wrong. */

/** A large log is searched for these, and for klog's fatal level, before any line is parsed. */
export const failureLiterals: readonly string[] = [
  ...[
    'panic: ',
    'Observed a panic',
    'panic serving',
    'runtime error: ',
    "apiserver panic'd",
    'fatal error: ',
    'level=fatal',
    'level=panic',
  ],
  ...[':"fatal"', ':"panic"', '"command failed', 'lection lost', 'BUG: unable', 'BUG: kernel', 'kernel BUG at'],
  ...['] Oops: ', ': Oops: ', 'general protection fault', 'Kernel panic', 'blocked for more than', 'soft lockup'],
  ...[
    'hard LOCKUP',
    'detected stall',
    'to become free',
    'I/O error',
    'medium error',
    '-fs error',
    'BTRFS error',
    'BTRFS critical',
  ],
  ...['Corruption', 'hutting down filesystem', 'filesystem read-only', 'Aborting journal', 'ailed with result'],
  ...['entered failed state', 'restart counter is at'],
];

const mayBeCrash = /panic|fatal|\bF\d{4} |\bC \| |FATA|PANIC|CRIT|command failed|lection lost|^SIG[A-Z]+: /i;

/** The API server panics on purpose to drop the connection of a request that has timed out. */
const abortedRequest = /kill(?:ing)? connection\/stream|abort Handler|ErrAbortHandler/;
/** Someone stopped the program or called it wrongly, which says nothing of a cluster. */
const byOperator = /\binterrupt(?:ed)?\b|context canceled\W*$|SIGTERM|unknown command|accepts \d+ arg/;
/** A kubelet is restarted every few seconds until kubeadm has written its configuration. */
const unconfigured = /\/var\/lib\/kubelet\/config\.yaml.*no such file/;

function crashIn(message: string): Pick<Symptom, 'signal' | 'detail'> | undefined {
  // klog gives a panic of many lines below its first one, and the API server then names the request.
  const more = capture(message, /^\s*(runtime error: .*)/, /\] "?apiserver panic'd"? (?:on )?(.*?)(?: auditID=.*)?$/);
  if (more !== undefined) return { signal: 'panic-detail', detail: clip(more) };
  // klog indents what it quotes of another program, such as the output of a probe.
  if (!mayBeCrash.test(message) || /^\s/.test(message)) return undefined;
  const { level, text } = entryOf(plainMessage(message));
  const as = (signal: SymptomName): Pick<Symptom, 'signal' | 'detail'> => ({ signal, detail: clip(text) });
  const isPanic =
    level === 'panic' ||
    /^(?:panic: |fatal error: (?!.*\.h: )|SIG(?:SEGV|BUS|ABRT|ILL): )/.test(text) ||
    (level !== 'info' && /^"?Observed a panic|^(?:http2?: )?panic serving /.test(text)) ||
    /^http2?: panic serving /.test(text);
  if (isPanic) return abortedRequest.test(message) ? undefined : as('panic');
  // Kubernetes has moved from klog's fatal level to an error that is followed by an exit.
  const isLast = level === 'fatal' || (level === 'error' && /^command failed\b|leader ?election lost\W*$/i.test(text));
  if (!isLast || byOperator.test(text)) return undefined;
  if (unconfigured.test(text)) return as('kubelet-unconfigured');
  return as(/leader ?election lost/i.test(text) ? 'lease-lost' : 'fatal');
}

const kernelErrors: readonly (readonly [SymptomName, RegExp])[] = [
  [
    'kernel-oops',
    /^(?:BUG: (?:unable to handle|kernel NULL)|kernel BUG at |(?:Internal error: )?Oops: |Kernel panic - )/,
  ],
  ['kernel-oops', /^general protection fault/],
  ['kernel-stall', /^INFO: task .* blocked for more than|BUG: soft lockup|hard LOCKUP|INFO: rcu\w* .*detected stall/],
  ['kernel-stall', /^unregister_netdevice: waiting for \S+ to become free/],
  // Machines are often given a floppy or CD drive with nothing in it.
  ['kernel-io-error', /^(?:\w+: )?(?:Buffer )?(?:I\/O|critical medium) error(?:,| on) dev(?:ice)? (?!fd\d|sr\d)/],
  ['kernel-io-error', /^EXT\d-fs error|^BTRFS:? (?:error|critical)|^Aborting journal|Remounting filesystem read-only/],
  ['kernel-io-error', /^XFS \(\S+\): .*(?:Corruption|I\/O error|hutting down filesystem)/i],
];

function kernelErrorIn(message: string): Symptom | undefined {
  const detail = message.replace(/^\[ *[\d.]+\] ?(?:\[ *[TC]\d+\] )?/, '').trim();
  const [signal] = kernelErrors.find(([, pattern]) => pattern.test(detail)) ?? [];
  return signal && { signal, detail: clip(detail) };
}

/** By systemd, dracut, Debian's initial RAM disk and GRUB. systemd shortens a unit's name to fit the line. */
const bootStopped =
  /Reached target .*Emergency Mode|^(?:Entering|You are in) emergency mode|Freezing execution|Dropping to a shell!|requires a manual fsck|^Entering rescue mode|Failed to boot both default/;
const bootError =
  /^\[(?:FAILED|DEPEND| TIME )\] (?!Failed (?:unmounting|to unmount))|\bIgnition failed: |\bignition\[\d+\]: .*\bfailed\b|^error: /;

/** A console has the kernel's messages, and those of each program that takes part in the boot. */
function consoleErrorIn(message: string): Symptom | undefined {
  if (bootStopped.test(message)) return { signal: 'boot-stopped', detail: clip(message) };
  return bootError.test(message) ? { signal: 'boot-error', detail: clip(message) } : kernelErrorIn(message);
}

const service = String.raw`([\w@:.\\-]+\.service)`;
const serviceStates: readonly (readonly [SymptomName, RegExp])[] = [
  ['unit-failed', new RegExp(String.raw`^${service}: (?:Failed|Job \S+ failed) with result '`)],
  ['unit-failed', new RegExp(String.raw`^Unit ${service} entered failed state|^Job for ${service} failed because`)],
  // A row of `systemctl --failed`.
  ['unit-failed', new RegExp(String.raw`^(?:[●×*] )?${service} +loaded +failed +failed\b`)],
  ['unit-restarting', new RegExp(String.raw`^${service}:? (?:Scheduled restart job|.*, scheduling restart)`)],
  ['unit-up', new RegExp(String.raw`^(?:Started|Finished) ${service}|^${service}: (?:Succeeded|Deactivated succ)`)],
];

function serviceStateIn(message: string): Symptom | undefined {
  if (!message.includes('.service')) return undefined;
  for (const [signal, pattern] of serviceStates) {
    const object = capture(message, pattern);
    if (object === undefined) continue;
    const count = capture(message, /restart counter is at (\d+)/);
    return { signal, object, detail: clip(message), ...(count !== undefined && { count: Number(count) }) };
  }
  return undefined;
}

/** `unit` is empty where the line does not say whose it is. */
export function failureIn(message: string, unit: string): Symptom | undefined {
  const from = (name: string): boolean => unit === name || unit === '';
  const reported =
    (unit === 'console' && consoleErrorIn(message)) ||
    (from('kernel') && kernelErrorIn(message)) ||
    (from('systemd') && serviceStateIn(message));
  if (reported) return reported;
  const crash = unit === 'kernel' ? undefined : crashIn(message);
  if (!crash) return undefined;
  const kind = kindsOf({ message }).find((each) => each === 'etcd-log' || each === 'kubelet-log');
  return { ...crash, object: unit || kind?.replace('-log', '') };
}
