import { type ConversionConfig, toJsonSchema, toJsonSchemaDefs } from "@valibot/to-json-schema";
import * as v from "valibot";
import { jobSchema } from "../../describe/job-schema.ts";
import { packageVersion } from "../../io/disk/package.ts";
import { decisionSchema, problemSchema, targetSchema, taskSchema, warningSchema } from "../api/model.ts";
import { OPERATIONS, type Operation, PREFIX } from "../api/operations.ts";

const COMPONENTS = {
  Job: jobSchema,
  Task: taskSchema,
  Decision: decisionSchema,
  Target: targetSchema,
  Warning: warningSchema,
  Problem: problemSchema,
};

const CONVERSION = {
  target: "draft-2020-12",
  typeMode: "input",
  // Rules that span several fields are told in words.
  ignoreActions: ["check"],
  overrideRef: ({ referenceId }) => `#/components/schemas/${referenceId}`,
  // The converter cannot say that a record's keys come from a list, as those of a job's `otherAttributes` do.
  overrideSchema: ({ valibotSchema, jsonSchema, errors }) =>
    errors && valibotSchema.type === "record" ? jsonSchema : undefined,
} satisfies ConversionConfig;

const IDEMPOTENCY_KEY = {
  name: "Idempotency-Key",
  in: "header",
  description: "Repeating a request with the same key gives the first one's tasks",
  schema: { type: "string" },
};

export function openApiDocument(): object {
  const health = { summary: "Whether the service is up", security: [], responses: { 200: { description: "It is" } } };
  const paths: Record<string, object> = { "/health": { get: { operationId: "health", ...health } } };
  for (const [name, operation] of Object.entries(OPERATIONS)) {
    const path = PREFIX + operation.path;
    paths[path] = { ...paths[path], [operation.method.toLowerCase()]: describe(name, operation) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "arcbroker", version: packageVersion() },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: toJsonSchemaDefs(COMPONENTS, CONVERSION),
    },
  };
}

function describe(name: string, operation: Operation): object {
  const { summary, reply } = operation;
  return {
    operationId: name,
    summary,
    parameters: name === "submit" ? [IDEMPOTENCY_KEY] : parametersOf(operation),
    requestBody: bodyOf(operation),
    responses: {
      200: { description: "Done", content: typeof reply === "string" ? { [reply]: {} } : jsonContent(reply) },
      default: { description: "A failure", content: jsonContent(problemSchema) },
    },
  };
}

function parametersOf({ method, path, input }: Operation): object[] {
  return Object.entries(input.entries)
    .map(([name, field]) => ({
      name,
      in: path.includes(`{${name}}`) ? "path" : "query",
      required: !v.is(field, undefined),
      schema: convert(field),
    }))
    .filter((parameter) => method === "GET" || parameter.in === "path");
}

function bodyOf({ method, input, takesBytes }: Operation): object | undefined {
  if (method === "GET" || method === "DELETE") return undefined;
  return { required: true, content: takesBytes ? { "application/octet-stream": {} } : jsonContent(input) };
}

function jsonContent(schema: v.GenericSchema): object {
  return { "application/json": { schema: convert(schema) } };
}

function convert(schema: v.GenericSchema): object {
  const { $schema: _, $defs: __, ...converted } = toJsonSchema(schema, { ...CONVERSION, definitions: COMPONENTS });
  return converted;
}
