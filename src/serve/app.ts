import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import type * as v from "valibot";
import { validate } from "../io/text/validate.ts";
import { BrokerError, formatProblem, type Warning } from "../model/errors.ts";
import type { Bearer } from "./accounts/tokens.ts";
import { type InputOf, OPERATIONS, type Operation, type OperationName, PREFIX } from "./api/operations.ts";
import type { AuthenticatedRequest, Handlers, ServiceContext } from "./context.ts";
import { accountHandlers } from "./handlers/account.ts";
import { brokeringHandlers } from "./handlers/brokering.ts";
import { campaignHandlers } from "./handlers/campaigns.ts";
import { rerunHandlers } from "./handlers/reruns.ts";
import { streamHandlers } from "./handlers/streams.ts";
import { taskTypeHandlers } from "./handlers/task-types.ts";
import { taskHandlers } from "./handlers/tasks.ts";
import { mountDashboard } from "./http/dashboard.ts";
import { errorResponse, invalidToken, jsonResponse, shuttingDown } from "./http/errors.ts";
import { readJsonBody, readQuery } from "./http/input.ts";
import type { Tes } from "./tes/operations.ts";
import { notTheTesAddress, TES_PREFIX, tesRoutes } from "./tes/routes.ts";

export type App = Hono<{ Bindings: HttpBindings }>;
type Exchange = Context<{ Bindings: HttpBindings }>;

const MAX_WARNINGS = 100;

/** `signal` aborts when the service can wait no longer for the requests under way. */
export async function createApp(context: ServiceContext, tes: Tes, signal: AbortSignal): Promise<App> {
  const { accounts, tickets, limits, audience, metrics, configuration, closing, warn } = context;
  const schemas: { [Name in OperationName]: { input: v.GenericSchema<unknown, InputOf<Name>> } } = OPERATIONS;
  const handlers: Handlers<OperationName> = {
    ...accountHandlers(context),
    ...brokeringHandlers(context),
    ...taskHandlers(context),
    ...campaignHandlers(context),
    ...rerunHandlers(context),
    ...taskTypeHandlers(context),
    ...streamHandlers(context),
  };

  async function authenticate({ env, req }: Exchange): Promise<Bearer> {
    const [, scheme = "", secret = ""] = /^(\w+) +(\S+)$/.exec(env.incoming.headers.authorization ?? "") ?? [];
    // TES clients may have only a user and a password to give. The password is then the token.
    const isBasic = /^basic$/i.test(scheme) && req.path.startsWith(TES_PREFIX);
    const token = isBasic ? Buffer.from(secret, "base64").toString().split(":")[1] : /^bearer$/i.test(scheme) && secret;
    const bearer = token && (await accounts.verify(token));
    if (!bearer) throw invalidToken();
    return bearer;
  }

  async function readInput({ req, env }: Exchange, operation: Operation, { owner }: Bearer): Promise<unknown> {
    const hasJson = (operation.method === "POST" || operation.method === "PUT") && !operation.takesBytes;
    if (!hasJson) return { ...readQuery(req.queries(), operation), ...req.param() };
    const body = await readJsonBody(env.incoming, configuration.settings.service.maxBodySize, (chunks) =>
      limits.gathering(owner, chunks),
    );
    if (typeof body === "object" && body && "executors" in body) throw notTheTesAddress();
    if (typeof body === "object" && body && !Array.isArray(body)) return { ...body, ...req.param() };
    throw new BrokerError("invalid-input", "the request must be a JSON object");
  }

  /** The reply carries the warnings that the user got meanwhile. */
  async function perform<Name extends OperationName>(
    name: Name,
    input: unknown,
    visit: AuthenticatedRequest,
  ): Promise<Response> {
    const warnings = new Map<string, Warning>();
    const stopListening = audience.listen(visit.call.owner, (event) => {
      if (event.type !== "warning" || warnings.size >= MAX_WARNINGS) return;
      warnings.set(formatProblem(event.warning), event.warning);
    });
    try {
      const reply: object = await handlers[name](validate(schemas[name].input, input), visit);
      if (typeof OPERATIONS[name].reply === "string" && reply instanceof Response) return reply;
      return jsonResponse(warnings.size > 0 ? { ...reply, warnings: [...warnings.values()] } : reply);
    } catch (error) {
      const failure = signal.aborted ? shuttingDown() : error;
      return errorResponse(failure, warn, [...warnings.values()]);
    } finally {
      stopListening();
    }
  }

  async function admit(name: string, exchange: Exchange): Promise<AuthenticatedRequest> {
    if (closing.aborted) throw shuttingDown();
    const bearer = await authenticate(exchange);
    if (bearer.role === "monitor" && name !== "metrics") {
      throw new BrokerError("forbidden", "a monitor's token reads only the metrics");
    }
    limits.countRequest(bearer.owner);
    context.attention.notice(bearer.owner, name);
    return { bearer, call: { owner: bearer.owner, signal }, ...exchange.env };
  }

  /** A route's handler, for those who may call it. */
  function guarded(name: string, answer: (exchange: Exchange, visit: AuthenticatedRequest) => Promise<Response>) {
    return async (exchange: Exchange): Promise<Response> => {
      const startedMs = performance.now();
      const response = await admit(name, exchange)
        .then((visit) => answer(exchange, visit))
        .catch((error) => errorResponse(signal.aborted ? shuttingDown() : error, warn));
      metrics.countRequest(name, response.status, (performance.now() - startedMs) / 1000);
      return response;
    };
  }

  const app: App = new Hono();
  for (const name of Object.keys(OPERATIONS).filter(isOperationName)) {
    const { method, path } = OPERATIONS[name];
    const handler = guarded(name, async (exchange, visit) =>
      perform(name, await readInput(exchange, OPERATIONS[name], visit.bearer), visit),
    );
    app.on(method, PREFIX + path.replace(/\{(\w+)\}/g, ":$1"), handler);
  }
  for (const { name, method, path, answer } of tesRoutes(tes, context)) {
    app.on(
      method,
      TES_PREFIX + path,
      guarded(name, async ({ req }, visit) => jsonResponse(await answer(req, visit))),
    );
  }
  app.get("/download/:secret", ({ req, env }) => {
    const ticket = tickets.redeem(req.param("secret"));
    if (!ticket) throw new BrokerError("not-found", "this link has been used, or has expired");
    const { operation, input, bearer } = ticket;
    return perform(operation, input, { bearer, call: { owner: bearer.owner, signal }, ...env });
  });
  app.get("/health", () => (closing.aborted ? errorResponse(shuttingDown(), warn) : jsonResponse({ status: "ok" })));
  let openApi: Promise<object> | undefined;
  app.get("/openapi.json", async () => {
    openApi ??= import("./http/openapi.ts").then(({ openApiDocument }) => openApiDocument());
    return jsonResponse(await openApi);
  });
  await mountDashboard(app);
  app.notFound(({ req }) => {
    const isOfTes = /\/(tasks|service-info)\b/.test(req.path) && !req.path.startsWith(`${PREFIX}/`);
    const suggestion = isOfTes ? notTheTesAddress().suggestion : undefined;
    return errorResponse(new BrokerError("not-found", `there is no ${req.method} ${req.path}`, { suggestion }), warn);
  });
  app.onError((error) => errorResponse(error, warn));
  return app;
}

function isOperationName(name: string): name is OperationName {
  return Object.hasOwn(OPERATIONS, name);
}
