import { basename } from "node:path/posix";
import { Readable } from "node:stream";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { validate } from "../../io/text/validate.ts";
import type { BrokerEvent } from "../../model/events.ts";
import { OPERATIONS } from "../api/operations.ts";
import type { AuthenticatedRequest, Handlers, ServiceContext } from "../context.ts";
import { withoutServerPaths } from "../guard/inputs.ts";
import { INERT, invalidToken, shuttingDown } from "../http/errors.ts";
import { streamResponse } from "../http/stream.ts";
import { tarOf } from "../http/tar.ts";

type Names = "events" | "wait" | "file" | "log" | "archive" | "ticket";

const TOKEN_CHECK_MS = 1000;
/** Often enough for any proxy on the way to keep the connection. */
const HEARTBEAT_MS = 15_000;
/** A client that falls further behind is cut off, and must list its tasks again. */
const MAX_BACKLOG_BYTES = 8 * MEGABYTE;

/** The operations that may last. */
export function streamHandlers(context: ServiceContext): Handlers<Names> {
  const { broker, overview, tickets, audience, limits, closing } = context;

  /** Counts as one of the user's streams, and aborts once the client leaves, its token lapses or `until` aborts. */
  function hold({ bearer, outgoing }: AuthenticatedRequest, until: AbortSignal): AbortController {
    const closeStream = limits.openStream(bearer.owner);
    const held = new AbortController();
    const check = setInterval(() => bearer.isValid() || held.abort(invalidToken()), TOKEN_CHECK_MS);
    const end = (): void => held.abort(shuttingDown());
    const release = (): void => {
      clearInterval(check);
      until.removeEventListener("abort", end);
      closeStream();
      end();
    };
    until.addEventListener("abort", end);
    if (outgoing.closed) release();
    else outgoing.once("close", release);
    return held;
  }

  async function send(
    request: AuthenticatedRequest,
    name: string,
    open: (call: AuthenticatedRequest["call"]) => Promise<Readable>,
  ): Promise<Response> {
    const { call, outgoing } = request;
    const { signal } = hold(request, call.signal);
    return streamResponse(await open({ ...call, signal }), outgoing, { name, signal });
  }

  return {
    file: ({ ref, path, lastBytes }, request) =>
      send(request, basename(path), (call) => broker.read(ref, path, { ...call, lastBytes })),
    log: ({ ref, lastBytes }, request) => send(request, "log", (call) => broker.log(ref, { ...call, lastBytes })),
    archive(filter, request) {
      const { signal } = hold(request, request.call.signal);
      const name = `${filter.campaign ?? "results"}.tar`;
      return overview({ ...request.call, signal }, ({ results }) =>
        streamResponse(Readable.from(tarOf(results(filter)), { objectMode: false }), request.outgoing, {
          name,
          signal,
        }),
      );
    },
    async ticket({ operation, input }, { bearer }) {
      validate(OPERATIONS[operation].input, input, "input");
      return { path: `download/${tickets.issue({ operation, input, bearer })}` };
    },

    async wait({ refs, seconds, ...terms }, request) {
      const held = hold(request, closing);
      const timeUp = new Error("the time is up");
      const timer = seconds === undefined ? undefined : setTimeout(() => held.abort(timeUp), seconds * 1000);
      const tasks = await broker
        .wait(refs, { ...request.call, ...terms, signal: held.signal })
        .catch((error) => {
          if (held.signal.reason === timeUp) return broker.tasks({ ...request.call, refs });
          throw held.signal.reason ?? error;
        })
        .finally(() => clearTimeout(timer));
      return { tasks: tasks.map(withoutServerPaths) };
    },

    async events(_, request) {
      const { bearer, outgoing } = request;
      const held = hold(request, closing);
      held.signal.throwIfAborted();
      outgoing.writeHead(200, { ...INERT, "content-type": "text/event-stream", "x-accel-buffering": "no" });
      outgoing.write(": ready\n\n");
      const heartbeat = setInterval(() => outgoing.write(":\n\n"), HEARTBEAT_MS);
      const stopListening = audience.listen(bearer.owner, (event) => {
        if (!bearer.isValid()) held.abort();
        else if (outgoing.writableLength > MAX_BACKLOG_BYTES) outgoing.destroy();
        else outgoing.write(formatEvent(event));
      });
      held.signal.addEventListener("abort", () => {
        clearInterval(heartbeat);
        stopListening();
        outgoing.end();
      });
      return RESPONSE_ALREADY_SENT;
    },
  };
}

function formatEvent(event: BrokerEvent): string {
  const shown = event.type === "task" ? { ...event, task: withoutServerPaths(event.task) } : event;
  return `event: ${event.type}\ndata: ${JSON.stringify(shown)}\n\n`;
}
