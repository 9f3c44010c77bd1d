import { Document, isMap, isScalar } from 'yaml';

/** YAML as the installer reads it. `comments` go above the top-level keys that they name. */
export function toYaml(value: object, comments: Readonly<Record<string, string | undefined>> = {}): string {
  // Its parser follows YAML 1.1, where a bare `no` is false and a MAC can be a number in base 60.
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  for (const { key } of isMap(document.contents) ? document.contents.items : []) {
    if (!isScalar(key)) continue;
    const comment = comments[String(key.value)];
    if (comment) key.commentBefore = ` ${comment}`;
  }
  return document.toString({ lineWidth: 0 });
}
