import { anyOf, needles } from './signals.js';

const anyNeedle = anyOf(needles);

/** Where the needles of the known messages begin, in order. */
export function findNeedles(block: Buffer): number[] {
  return [...block.toString('latin1').matchAll(anyNeedle)].map(({ index }) => index);
}
