import { hash } from "node:crypto";
import { Hono } from "hono";
import { readBytes } from "../../io/files.ts";
import { parseJson } from "../../io/json.ts";
import { BrokerError, type Warn } from "../../model/errors.ts";
import { admit, NotConnected, type Visit } from "../../peer/connection/visit.ts";
import type { Network } from "../../peer/network.ts";
import { MAX_MESSAGE_BYTES, NOT_CONNECTED, PROTOCOL_VERSION, readMessage } from "../../peer/protocol/messages.ts";
import type { Station } from "../../peer/station.ts";
import type { App } from "../http/app.ts";
import { errorResponse, jsonResponse, Refusal, shuttingDown } from "../http/errors.ts";
import { streamResponse } from "../http/stream.ts";

export interface RouteOptions {
  readonly warn: Warn;
  readonly closing: AbortSignal;
}

/** The routes under /peer. They know peers by their own settings, and accept no user's token. */
export function peerRoutes(network: Network, station: Station, { warn, closing }: RouteOptions): App {
  async function visitOf(request: Request): Promise<Visit> {
    if (closing.aborted) throw shuttingDown();
    return admit(network, request);
  }
  const jobsOf = async (request: Request) => station.jobsOf(await visitOf(request));

  const app: App = new Hono();
  app.post("/messages", async ({ req, env }) => {
    const visit = await visitOf(req.raw);
    const body = await readBytes(env.incoming, MAX_MESSAGE_BYTES, "the message");
    if (hash("sha256", body) !== visit.digest) throw new BrokerError("invalid-input", "the message has another digest");
    const reply = await station.answer(visit, readMessage(parseJson(body.toString())));
    return jsonResponse({ version: PROTOCOL_VERSION, ...reply });
  });
  app.put("/jobs/:id/inputs/:position{\\d+}", async ({ req, env }) => {
    const visit = await visitOf(req.raw);
    const upload = { position: Number(req.param("position")), digest: visit.digest, content: env.incoming };
    await station.jobsOf(visit).upload(req.param("id"), upload);
    return jsonResponse({ version: PROTOCOL_VERSION });
  });
  app.get("/jobs/:id/file", async ({ req, env }) => {
    const jobs = await jobsOf(req.raw);
    return streamResponse(await jobs.read(req.param("id"), req.query("path") ?? ""), env.outgoing, {
      name: "file",
      signal: closing,
    });
  });
  app.get("/jobs/:id/log", async ({ req, env }) => {
    const jobs = await jobsOf(req.raw);
    return streamResponse(await jobs.log(req.param("id")), env.outgoing, { name: "log", signal: closing });
  });
  app.onError((error) => {
    if (closing.aborted) return errorResponse(shuttingDown(), warn);
    return errorResponse(
      error instanceof NotConnected ? new Refusal(NOT_CONNECTED, error.code, error.message) : error,
      warn,
    );
  });
  return app;
}
