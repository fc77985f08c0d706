import { hash } from "node:crypto";
import type { ServerResponse } from "node:http";
import { Hono } from "hono";
import { readBytes } from "../../io/disk/files.ts";
import { parseJson } from "../../io/text/json.ts";
import { BrokerError, type Warn } from "../../model/errors.ts";
import { admit, NotConnected, type PeerRequest } from "../../peer/connection/request.ts";
import type { Network } from "../../peer/network.ts";
import { MAX_MESSAGE_BYTES, NOT_CONNECTED, PROTOCOL_VERSION, readMessage } from "../../peer/protocol/messages.ts";
import type { PeerServer } from "../../peer/server.ts";
import type { App } from "../app.ts";
import type { Limits } from "../guard/limits.ts";
import { errorResponse, jsonResponse, Refusal, shuttingDown } from "../http/errors.ts";
import { chunksOfBody } from "../http/input.ts";
import { streamResponse } from "../http/stream.ts";
import type { Metrics } from "../metrics.ts";

export interface RouteOptions {
  readonly limits: Limits;
  readonly metrics: Metrics;
  readonly warn: Warn;
  readonly closing: AbortSignal;
}

/** The routes under /peer. They know peers by their own settings, and accept no user's token. */
export function peerRoutes(
  network: Network,
  peerServer: PeerServer,
  { limits, metrics, warn, closing }: RouteOptions,
): App {
  // No user's name has a colon.
  const shareOf = ({ peer }: PeerRequest): string => `peer:${peer.name}`;

  async function visitOf(request: Request): Promise<PeerRequest> {
    if (closing.aborted) throw shuttingDown();
    const visit = await admit(network, request);
    limits.countRequest(shareOf(visit));
    return visit;
  }

  /** Counts as one of the peer's streams until it has been answered. */
  async function transferOf(request: Request, outgoing: ServerResponse): Promise<PeerRequest> {
    const visit = await visitOf(request);
    const closeStream = limits.openStream(shareOf(visit));
    if (outgoing.closed) closeStream();
    else outgoing.once("close", closeStream);
    return visit;
  }

  const app: App = new Hono();
  app.use(async (exchange, next) => {
    const startedMs = performance.now();
    await next();
    metrics.countRequest("peer", exchange.res.status, (performance.now() - startedMs) / 1000);
  });
  app.post("/messages", async ({ req, env }) => {
    const visit = await visitOf(req.raw);
    const chunks = limits.gathering(shareOf(visit), chunksOfBody(env.incoming, MAX_MESSAGE_BYTES));
    const body = await readBytes(chunks, MAX_MESSAGE_BYTES, "the message");
    if (hash("sha256", body) !== visit.digest) throw new BrokerError("invalid-input", "the message has another digest");
    const reply = await peerServer.answer(visit, readMessage(parseJson(body.toString())));
    return jsonResponse({ version: PROTOCOL_VERSION, ...reply });
  });
  app.put("/jobs/:id/inputs/:position{\\d+}", async ({ req, env }) => {
    const visit = await transferOf(req.raw, env.outgoing);
    const content = chunksOfBody(env.incoming, visit.peer.settings.quota.inputBytes);
    const upload = { position: Number(req.param("position")), digest: visit.digest, content };
    await peerServer.jobsOf(visit).upload(req.param("id"), upload);
    return jsonResponse({ version: PROTOCOL_VERSION });
  });
  app.get("/jobs/:id/file", async ({ req, env }) => {
    const jobs = peerServer.jobsOf(await transferOf(req.raw, env.outgoing));
    return streamResponse(await jobs.read(req.param("id"), req.query("path") ?? ""), env.outgoing, {
      name: "file",
      signal: closing,
    });
  });
  app.get("/jobs/:id/log", async ({ req, env }) => {
    const jobs = peerServer.jobsOf(await transferOf(req.raw, env.outgoing));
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
