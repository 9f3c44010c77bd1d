import { createHash } from 'node:crypto';

/** Numbers from 0 up to 1 that depend on the seed and the purpose alone. Neighbouring seeds are unrelated. */
export function seededRandom(seed: number, purpose: string): () => number {
  let drawn = 0;
  return () => createHash('sha256').update(`${seed}\n${purpose}\n${drawn++}`).digest().readUIntBE(0, 6) / 2 ** 48;
}
