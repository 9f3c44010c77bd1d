import type { DefineCommand } from './command.js';
import { plan } from './plan.js';

/** In the order of `--help`. */
export const commands: readonly DefineCommand[] = [plan];
