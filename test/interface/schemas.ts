import { settingsSchema } from "../../src/broker/settings.ts";
import { openApiDocument } from "../../src/serve/http/openapi.ts";

/** Each route, with the fields of its request and reply, and the fields of the objects that they share. */
export function routes() {
  const { paths, components } = openApiDocument();
  const jsonOf = (body) => body?.content?.["application/json"]?.schema;
  const linesOf = (route, { parameters = [], requestBody, responses }) => [
    route,
    ...parameters.map(({ name }) => `${route} takes ${name}`),
    ...fieldsOf(jsonOf(requestBody)).map((field) => `${route} takes ${field}`),
    ...fieldsOf(jsonOf(responses[200])).map((field) => `${route} gives ${field}`),
  ];
  return [
    ...Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).flatMap(([method, operation]) =>
        linesOf(`route ${method.toUpperCase()} ${path}`, operation),
      ),
    ),
    ...Object.entries(components.schemas).flatMap(([name, schema]) => fieldsOf(schema, `field ${name}`)),
  ];
}

/** Of a JSON schema. A `$ref` is not followed, as its target is listed by itself. */
function fieldsOf({ properties = {}, items, anyOf = [], oneOf = [], additionalProperties } = {}, path = "") {
  const inner = [items, additionalProperties, ...anyOf, ...oneOf].flat().filter((each) => typeof each === "object");
  return [
    ...Object.entries(properties).flatMap(([name, schema]) => {
      const field = path ? `${path}.${name}` : name;
      return [field, ...fieldsOf(schema, field)];
    }),
    ...inner.flatMap((schema) => fieldsOf(schema, path)),
  ];
}

export function settingsKeys() {
  return keysOf(settingsSchema, []).map((key) => `setting ${key}`);
}

/** Of a valibot schema. `*` stands for a name that the user chooses. */
function keysOf({ entries = {}, wrapped, item, value, options = [], pipe = [] }, path) {
  const inner = [wrapped, item, ...options, ...pipe].filter((each) => each?.kind === "schema");
  return [
    ...Object.entries(entries).flatMap(([key, schema]) => [
      [...path, key].join("."),
      ...keysOf(schema, [...path, key]),
    ]),
    ...(value ? keysOf(value, [...path, "*"]) : []),
    ...inner.flatMap((schema) => keysOf(schema, path)),
  ];
}
