import type { DefineCommand } from './command.js';

/** In the order of `--help`. */
export const commands: readonly DefineCommand[] = [];
