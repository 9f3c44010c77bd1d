import { stripVTControlCharacters } from 'node:util';
import type { EvidenceKind, Observation } from '../history/observation.js';
import { messageOf, UsageError } from '../support/errors.js';
import { createCollector, type Sink } from './collector.js';
import { prompt, readJsonDocuments, readYamlDocuments } from './documents.js';
import { createDumpReader, worthParsing } from './dump.js';
import { walk, type SavedFile, type Visitor } from './files.js';
import { fields, parseJson } from './json.js';
import { inputLimits, requireSize } from './limits.js';
import type { LinePattern } from './log-line.js';
import { scanText } from './scan.js';
import { createTextReader } from './text.js';
import { fullTime, parseFullTime } from './times.js';

/** What became of each file. One that broke part of the way through is both read and broken. */
export interface Inventory {
  readonly read: { readonly path: string; readonly holds: readonly EvidenceKind[] }[];
  readonly passedOver: { readonly path: string; readonly reason: string }[];
  readonly broken: { readonly path: string; readonly reason: string }[];
}

export interface Evidence {
  readonly inventory: Inventory;
  /** In the order that a judge takes them. Can be read once. */
  readonly observations: Iterable<Observation>;
}

type Format = 'json' | 'yaml' | 'stamps' | 'text' | { readonly unread: string };

const goTime = new RegExp(String.raw`^(${fullTime}) \S+ m=\+[\d.]+$`);

/** A file is known by its content, since evidence is saved under any name. */
function formatOf({ name, head }: SavedFile): Format {
  // Further in, zeros are what a power cut leaves in a log.
  if (head.subarray(0, 16).includes(0)) return { unread: 'neither UTF-8 text nor tar, gzip or xz' };
  const lines = stripVTControlCharacters(new TextDecoder().decode(head.subarray(0, 16_384)))
    .split(/[\r\n]/)
    .map((line) => line.trimEnd())
    .filter((line) => line !== '' && !prompt.test(line.slice(0, 1000)) && !/^(?:#|Warning: )/.test(line));
  const [first, second = ''] = lines;
  if (first === undefined) return { unread: 'empty' };
  if (/^\s*<(?:!doctype|html|\?xml)/i.test(first)) return { unread: 'a web page or XML' };
  if (goTime.test(first)) return 'stamps';
  if (/^(?:---|(?:- )?(?:apiVersion|kind|metadata|items):)(?:\s|$)/.test(first) && !/^[A-Z]|^\d/.test(second))
    return 'yaml';
  if (!/^\s*(?:\{|\[\s*(?:[{\]]|$))/.test(first)) return 'text';
  const record = fields(parseJson(first));
  if (record.format === 'virtsoak-history') {
    throw new UsageError(`${name} is the history of a run; name that run's own directory, unpacked, and nothing else`);
  }
  if ('auditID' in record) return { unread: 'an audit log' };
  const isLog = /^\s*\{.*"(?:MESSAGE|__CURSOR|msg|log|level|caller)" ?:/.test(first);
  return isLog && !/"(?:apiVersion|items|locator)" ?:/.test(first.replace(/"msg":.*/, '')) ? 'text' : 'json';
}

async function wholeText({ bytes }: SavedFile): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    requireSize('as JSON or YAML it', (size += chunk.length), inputLimits.documentBytes);
    chunks.push(chunk);
  }
  return stripVTControlCharacters(new TextDecoder().decode(Buffer.concat(chunks)));
}

/** A container's own lines do not name its node, but the places where etcd's logs are kept do. */
function nodeByPath(name: string): string | undefined {
  const [, gathered, kept, run] =
    /pods\/etcd-(?:member-)?([^/]+)\/etcd|kube-system_etcd-([^/_]+)_|(?:^|[/!])nodes\/([^/]+)\//.exec(name) ?? [];
  return gathered ?? kept ?? run;
}

/** Reads saved evidence of any kind. Each path is a file, a folder, an archive or `-`. */
export async function readEvidence(
  paths: readonly string[],
  rules: readonly LinePattern[],
  stdin?: AsyncIterable<Buffer>,
): Promise<Evidence> {
  const inventory: Inventory = { read: [], passedOver: [], broken: [] };
  const collector = createCollector();
  const readDump = createDumpReader();

  async function read(file: SavedFile, format: Format & string, sink: Sink): Promise<void> {
    if (format === 'text') {
      if (/namespaces\/[^/]+\/pods\/.*\/logs\//.test(file.name)) sink.isWholeLog();
      return scanText(file.bytes, createTextReader(sink, rules, nodeByPath(file.name)));
    }
    const source = await wholeText(file);
    if (format === 'stamps') {
      // A must-gather notes when each of its parts began and ended.
      for (const line of source.split('\n')) {
        const stamp = goTime.exec(line.trimEnd())?.[1];
        if (stamp === undefined) continue;
        sink.listedAfter(parseFullTime(stamp));
        sink.gatheredBy(parseFullTime(stamp));
      }
    } else if (format === 'json') readJsonDocuments(source, (document) => readDump(document, sink));
    else if (worthParsing.test(source)) readYamlDocuments(source, (document) => readDump(document, sink));
  }

  const visitor: Visitor = {
    async file(file) {
      const format = formatOf(file);
      if (typeof format === 'object') return visitor.passedOver(file.name, format.unread);
      const sink = collector.sink(file.name);
      // Any file with times in it is a log, but that alone is of use only to the user's rules.
      const known = (): boolean =>
        format === 'stamps' || sink.found() > 0 || [...sink.kinds].some((kind) => kind !== 'log' || rules.length > 0);
      try {
        await read(file, format, sink);
        if (!known()) visitor.passedOver(file.name, 'nothing that a check reads');
      } finally {
        if (known()) inventory.read.push({ path: file.name, holds: [...sink.kinds] });
      }
    },
    passedOver: (path, reason) => void inventory.passedOver.push({ path, reason }),
    broken(path, error) {
      if (error instanceof UsageError) throw error;
      inventory.broken.push({ path, reason: messageOf(error) });
    },
  };
  for (const path of new Set(paths)) await walk(path, visitor, stdin);
  return { inventory, observations: collector.observations() };
}
