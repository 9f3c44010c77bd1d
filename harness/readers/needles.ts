/** Called in order of position, with a position that lies inside the needle. */
export type Found = (position: number, needle: string) => void;

const wordBytes = 4;
/** Wherever a needle of this length lies, it covers a whole word that starts at a multiple of four. */
const shortestNeedle = 2 * wordBytes - 1;
const hashBits = 15;

const hash = (word: number): number => Math.imul(word, 0x9e3779b1) >>> (32 - hashBits);

/**
 * Searches bytes for many fixed texts at once. It looks at one word in each four bytes, which is several times as
 * fast as a regular expression with as many alternatives.
 */
export function createNeedleFinder(needles: readonly string[]): (haystack: Buffer, found: Found) => void {
  const buckets: { needle: string; bytes: Buffer; offset: number }[][] = [[]];
  const bucketOf = new Uint16Array(1 << hashBits);
  for (const needle of needles) {
    const bytes = Buffer.from(needle);
    if (bytes.length < shortestNeedle)
      throw new Error(`the needle "${needle}" is shorter than ${shortestNeedle} bytes`);
    for (let offset = 0; offset < wordBytes; offset += 1) {
      const slot = hash(bytes.readInt32LE(offset));
      bucketOf[slot] ||= buckets.push([]) - 1;
      buckets[bucketOf[slot]]?.push({ needle, bytes, offset });
    }
  }

  function verify(haystack: Buffer, position: number, bucket: number, found: Found): void {
    for (const { needle, bytes, offset } of buckets[bucket] ?? []) {
      const start = position - offset;
      let left = start < 0 || start + bytes.length > haystack.length ? -1 : bytes.length;
      while (left > 0 && haystack[start + left - 1] === bytes[left - 1]) left -= 1;
      if (left === 0) found(position, needle);
    }
  }

  return (haystack, found) => {
    const words = new DataView(haystack.buffer, haystack.byteOffset, haystack.length);
    const last = haystack.length - wordBytes;
    for (let position = 0; position <= last; position += wordBytes) {
      const bucket = bucketOf[hash(words.getInt32(position, true))];
      if (bucket) verify(haystack, position, bucket, found);
    }
  };
}
