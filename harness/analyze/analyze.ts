import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { createEvaluator } from '../checks/evaluator.js';
import { allowForHypervisor } from '../checks/hypervisor.js';
import { hasCrashed } from '../checks/runner.js';
import { defaultSettings, type CheckSettings, type LogRule } from '../checks/settings.js';
import { readHistory } from '../history/jsonl.js';
import type { CheckResult, Judgement } from '../history/judgement.js';
import { createMeanwhile } from '../history/meanwhile.js';
import type { Observation } from '../history/observation.js';
import { recordSchema } from '../history/record-reader.js';
import { cappedLogs } from '../history/run-facts.js';
import { runFiles, type RunRecord } from '../history/run-record.js';
import { exitCodeOf, runVerdict } from '../history/run-verdict.js';
import { readEvidence, type Inventory } from '../readers/evidence.js';
import { parseJson } from '../readers/json.js';
import { HarnessError, UsageError } from '../support/errors.js';
import { plural } from '../support/text.js';
import { reconcile } from './reconcile.js';
import { recordedVerdicts } from './recorded.js';

export interface Analysis {
  readonly judgement: Judgement;
  readonly inventory: Inventory;
  /** For a run directory, its record with today's verdicts. */
  readonly run?: RunRecord;
  readonly exitCode: number;
}

export interface AnalyzeOptions {
  /** In place of the defaults, or of a run's own. */
  readonly settings?: CheckSettings;
  /** Files of checks to add to the defaults, or to a run's own settings. */
  readonly checkFile?: readonly string[];
  /** Also gets every observation. */
  readonly observe?: (observation: Observation) => void;
  readonly stdin?: AsyncIterable<Buffer>;
}

/** Judges one run directory, or any other saved evidence of one cluster. */
export async function analyze(paths: readonly string[], options: AnalyzeOptions = {}): Promise<Analysis> {
  const missing = paths.find((each) => each !== '-' && !existsSync(each));
  if (missing !== undefined) throw new UsageError(`${missing}: no such file or folder`);
  const [first = ''] = paths;
  const holds = (name: string): boolean => paths.length === 1 && existsSync(path.join(first, name));
  if (holds(runFiles.record)) return analyzeRun(first, options);
  if (holds(runFiles.history) && holds(runFiles.topology))
    throw new HarnessError(`no verdict: ${first} has no ${runFiles.record}, as when a run is killed at its start`);
  return analyzeEvidence(paths, options);
}

/** The settings of a run's topology or else the defaults, with no code but that of `checkFile`. */
async function storedSettings(topology: string | undefined, checkFile?: readonly string[]): Promise<CheckSettings> {
  if (topology === undefined && !checkFile) return defaultSettings;
  const { loadSettings } = await import('../topology/load.js');
  return loadSettings(topology ?? { yaml: 'version: 1\n' }, { set: ['checkFiles=[]'], checkFile });
}

async function analyzeEvidence(paths: readonly string[], options: AnalyzeOptions): Promise<Analysis> {
  const { checkFile, observe, stdin } = options;
  const settings = options.settings ?? (await storedSettings(undefined, checkFile));
  const { inventory, observations } = await readEvidence(paths, settings.rules, stdin);
  const evaluator = createEvaluator(settings, {
    today: new Date().toISOString().slice(0, 10),
    unread: whyUnread(inventory),
  });
  let whole = inventory.broken.length === 0;
  for (const observation of observations) {
    evaluator.observe(observation);
    observe?.(observation);
    whole &&= observation.kind !== 'rule-abandoned';
  }
  const judgement = reconcile(evaluator.judgement(), inventory);
  whole &&= !judgement.checks.some(hasCrashed);
  // Such evidence is partial by nature, so checks that it says nothing of do not hold the answer back.
  const recognised = inventory.read.some(({ holds }) => holds.length > 0);
  const outcome = judgement.verdict === 'fail' ? 'fail' : recognised && whole ? 'pass' : 'unknown';
  return { judgement, inventory, exitCode: exitCodeOf(outcome) };
}

/** What a file holds is known only once it is read, so one that was not could have failed any check. */
function whyUnread({ broken }: Inventory): string | undefined {
  const [first] = broken;
  if (!first) return undefined;
  return `${broken.length === 1 ? path.basename(first.path) : plural(broken.length, 'file')} could not be read in full`;
}

/** The rest is judged anew, or only shown. */
const judged = recordSchema.pick({
  format: true,
  version: true,
  status: true,
  phases: true,
  tests: true,
  errors: true,
});

async function analyzeRun(folder: string, { settings: given, checkFile, observe }: AnalyzeOptions): Promise<Analysis> {
  const [recordFile, topology, history] = [runFiles.record, runFiles.topology, runFiles.history].map((name) =>
    path.join(folder, name),
  ) as [string, string, string];
  const record = parseJson((await readFile(recordFile, 'utf8')).trim()) as RunRecord;
  if (!judged.safeParse(record).success)
    throw new UsageError(`${recordFile}: not the record of a run in a format that this virtsoak reads`);

  const own = await storedSettings(existsSync(topology) ? topology : undefined, given ? undefined : checkFile);
  const settings = given ?? own;
  const recorded = (rule: LogRule): boolean =>
    own.rules.some(({ name, pattern }) => name === rule.name && pattern === rule.pattern);
  const inventory: Inventory = { read: [{ path: recordFile, holds: [] }], passedOver: [], broken: [] };

  const evaluator = allowForHypervisor(createEvaluator({ ...settings, rules: settings.rules.filter(recorded) }));
  const meanwhile = createMeanwhile(folder);
  if (existsSync(history)) {
    await readHistory(history, (observation) => {
      meanwhile.observe(observation);
      evaluator.observe(observation);
      observe?.(observation);
    });
    inventory.read.push({ path: history, holds: [] });
  } else {
    const reason = `it is missing, as after prune; the run's own verdict was ${record.verdict}`;
    inventory.broken.push({ path: history, reason });
  }

  const newRules = {
    ...defaultSettings,
    knownIssues: settings.knownIssues,
    rules: settings.rules.filter((rule) => !recorded(rule)),
  };
  const anew = [...evaluator.judgement().checks, ...(await judgeNewRules(folder, record, newRules, inventory))];
  const kept = recordedVerdicts(recordFile, record, anew, own);
  for (const { id } of kept)
    inventory.passedOver.push({
      path: id,
      reason: "keeps the run's own verdict, since no --check-file or -t names its code",
    });
  const verdict = runVerdict({ ...record, checks: [...anew, ...kept] });
  const explained: Judgement = meanwhile.explainFindings({ version: 1, verdict, checks: anew });
  const judgement = { ...explained, checks: [...explained.checks, ...kept] };
  return { judgement, inventory, run: { ...record, ...judgement }, exitCode: exitCodeOf(verdict) };
}

/** A history holds only the lines that meant something at the time, so a new rule is tried on the logs themselves. */
async function judgeNewRules(
  folder: string,
  record: RunRecord,
  settings: CheckSettings,
  into: Inventory,
): Promise<readonly CheckResult[]> {
  if (settings.rules.length === 0) return [];
  const logs = [path.join(folder, runFiles.evidence)].filter((each) => existsSync(each));
  const { inventory, observations } = await readEvidence(logs, settings.rules);
  for (const key of ['read', 'passedOver', 'broken'] as const) (into[key] as object[]).push(...inventory[key]);
  // What a rule looks for may have been in the lines that were dropped.
  const evaluator = createEvaluator(settings, { catalog: [], unread: cappedLogs(record)[0] ?? whyUnread(inventory) });
  for (const observation of observations) evaluator.observe(observation);
  return evaluator.judgement().checks;
}
