import type { HonoRequest } from "hono";
import { validate } from "../../io/text/validate.ts";
import { BrokerError } from "../../model/errors.ts";
import type { AuthenticatedRequest, ServiceContext } from "../context.ts";
import { readJsonBody, readQuery } from "../http/input.ts";
import type { Tes } from "./operations.ts";
import { getSchema, listSchema, taskSchema } from "./schema.ts";

export const TES_PREFIX = "/ga4gh/tes/v1";

export function notTheTesAddress(): BrokerError {
  return new BrokerError("invalid-input", "this is a TES task, which was sent to the service's own API", {
    suggestion: `TES tasks go to ${TES_PREFIX}/tasks, so end the engine's endpoint with /ga4gh/tes`,
  });
}

export interface TesRoute {
  /** For the metrics. */
  readonly name: string;
  readonly method: "GET" | "POST";
  readonly path: string;
  answer(request: HonoRequest, visit: AuthenticatedRequest): object | Promise<object>;
}

export function tesRoutes(tes: Tes, { configuration, limits }: ServiceContext): TesRoute[] {
  return [
    {
      name: "tesServiceInfo",
      method: "GET",
      path: "/service-info",
      answer: ({ url }, { call }) => tes.serviceInfo(new URL(url).origin, call),
    },
    {
      // Where TES 0.4 had it. py-tes still asks there, and throws on any other field.
      name: "tesServiceInfo",
      method: "GET",
      path: "/tasks/service-info",
      answer({ url }, { call }) {
        const { name, description, storage } = tes.serviceInfo(url, call);
        return { name, doc: description, storage };
      },
    },
    {
      name: "tesCreate",
      method: "POST",
      path: "/tasks",
      async answer(_, { incoming, call }) {
        const { maxBodySize } = configuration.settings.service;
        const body = await readJsonBody(incoming, maxBodySize, (chunks) => limits.gathering(call.owner, chunks));
        return tes.create(validate(taskSchema, body), call);
      },
    },
    {
      name: "tesList",
      method: "GET",
      path: "/tasks",
      answer: (request, { call }) => tes.list(queryOf(request, listSchema), call),
    },
    {
      name: "tesGet",
      method: "GET",
      path: "/tasks/:id",
      answer: (request, { call }) => tes.get(request.param("id") ?? "", queryOf(request, getSchema).view, call),
    },
    {
      name: "tesCancel",
      method: "POST",
      path: "/tasks/:action{[^/]+:cancel}",
      answer: (request, { call }) => tes.cancel(request.param("action")?.replace(/:cancel$/, "") ?? "", call),
    },
  ];
}

function queryOf<Schema extends typeof getSchema | typeof listSchema>(request: HonoRequest, input: Schema) {
  return validate(input, readQuery(request.queries(), { input }));
}
