/** Repeatable numbers in [0, 1) for made-up data: the Park-Miller generator. */
export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}
