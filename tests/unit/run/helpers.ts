import { mkdtempSync, rmSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onTestFinished, vi } from 'vitest';

/** An empty folder that lasts for one test. */
export function tempFolder() {
  const folder = mkdtempSync(path.join(os.tmpdir(), 'virtsoak-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Sets variables of the environment for one test. */
export function setEnvironment(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Gives one test an empty cache, and so a lab of its own that does not exist. */
export function emptyCache() {
  const cache = tempFolder();
  setEnvironment({ VIRTSOAK_CACHE: cache, VIRTSOAK_HOST: undefined, GITHUB_STEP_SUMMARY: undefined });
  return cache;
}

export const never = () => new AbortController().signal;
