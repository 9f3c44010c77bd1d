import type { DefineCommand } from './command.js';
import { analyze } from './analyze.js';
import { compare } from './compare.js';
import { flakes } from './flakes.js';
import { plan } from './plan.js';
import { prune } from './prune.js';

/** In the order of `--help`. */
export const commands: readonly DefineCommand[] = [plan, analyze, flakes, compare, prune];
