// The routes. Every call to the broker names its owner, and that alone keeps the users apart.
import { join } from "node:path";
import { Readable } from "node:stream";
import { serveStatic } from "@hono/node-server/serve-static";
import { BrokerError } from "arcbroker";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { csrf } from "hono/csrf";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { streamSSE } from "hono/streaming";
import { homePage, MAX_NAME_LENGTH, taskRows } from "./pages.js";
import { OUTPUT, submitSortJob } from "./sort-job.js";

const FORM_LIMIT = { maxSize: 1_000_000, onError: (context) => context.text("The text is larger than 1 MB.", 413) };
const STATUS_BY_CODE = { "invalid-input": 400, "not-found": 404, conflict: 409 };

export function createApp({ broker, signIn, sites }) {
  const app = new Hono();
  app.use(secureHeaders({ contentSecurityPolicy: { defaultSrc: ["'self'"] }, referrerPolicy: "same-origin" }));
  app.get("/", (context) => context.text("This is the sorting portal. Open the link that it printed for you."));
  app.get("/:file", serveStatic({ root: join(import.meta.dirname, "public") }));
  app.onError((error, context) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof BrokerError) return context.text(error.message, STATUS_BY_CODE[error.code] ?? 502);
    console.error(error);
    return context.text("The portal failed; its log says why.", 500);
  });

  const user = app.basePath("/users/:user");
  user.use(signIn.middleware, csrf(), bodyLimit(FORM_LIMIT));
  app.get("/users/:user/", (context) => context.html(homePage(context.var.owner)));

  user.get("/tasks", async (context) => {
    const shown = Number.parseInt(context.req.query("shown"), 10) || 1;
    const tasks = await broker.tasks({ owner: context.var.owner, limit: shown + 1 });
    return context.html(taskRows(tasks.slice(0, shown), tasks.length > shown));
  });

  user.post("/tasks", async (context) => {
    const { formKey, ...request } = checkedForm(await context.req.parseBody());
    // A double click, or a second try after a lost reply, sends the same key and so makes no second task.
    await submitSortJob(broker, request, { owner: context.var.owner, sites, idempotencyKey: formKey });
    return context.body(null, 204);
  });

  user.post("/tasks/:id/cancel", async (context) => {
    const [{ failure }] = await broker.cancel([context.req.param("id")], { owner: context.var.owner });
    if (failure) throw new BrokerError(failure.code, failure.message);
    return context.body(null, 204);
  });

  user.get("/tasks/:id/output", async (context) => {
    const output = await broker.read(context.req.param("id"), OUTPUT, { owner: context.var.owner });
    return context.body(Readable.toWeb(output), 200, { "content-type": "text/plain; charset=utf-8" });
  });

  user.get("/events", (context) =>
    streamSSE(context, async (stream) => {
      const unsubscribe = broker.subscribe((event) => {
        if (event.type === "task" && event.owner === context.var.owner) stream.writeSSE({ data: event.task.id });
      });
      await new Promise((resolve) => stream.onAbort(resolve));
      unsubscribe();
    }),
  );
  return app;
}

function checkedForm({ formKey, name, text }) {
  const isFilled = [formKey, name, text].every((field) => typeof field === "string" && field !== "");
  if (isFilled && name.length <= MAX_NAME_LENGTH) return { formKey, name, text };
  throw new BrokerError("invalid-input", `The form needs a text, and a name of 1 to ${MAX_NAME_LENGTH} characters.`);
}
