import { z } from 'zod';
import { topologySchema } from './schema.js';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** An editor sees one file, which may inherit any key of a map or remove it with null. List items stay whole. */
function asLayer(schema: JsonSchema): JsonSchema {
  if (schema.type !== 'object') return schema;
  const orNull = (child: JsonSchema): JsonSchema => {
    const { description, ...rest } = child;
    return { description, anyOf: [asLayer(rest), { type: 'null' }] };
  };
  const { properties, additionalProperties: others } = schema;
  return {
    ...schema,
    required: undefined,
    properties:
      properties &&
      Object.fromEntries(Object.entries(properties).map(([key, child]) => [key, orNull(child as JsonSchema)])),
    additionalProperties: typeof others === 'object' ? orNull(others) : others,
  };
}

/** zod cannot see through a preprocessed value to tell whether it may be left out, so each is tried. */
function markRequired({ zodSchema, jsonSchema }: { zodSchema: z.core.$ZodTypes; jsonSchema: JsonSchema }): void {
  if (!(zodSchema instanceof z.ZodObject)) return;
  const needed = Object.entries<z.core.$ZodType>(zodSchema.shape).filter(
    ([, key]) => !z.safeParse(key, undefined).success,
  );
  jsonSchema.required = needed.map(([name]) => name);
}

/** The text of topologies/topology.schema.json. */
export function topologyJsonSchema(): string {
  const schema = z.toJSONSchema(topologySchema, { io: 'input', target: 'draft-7', override: markRequired });
  return `${JSON.stringify({ title: 'virtsoak topology', ...asLayer(schema) }, null, 2)}\n`;
}
