import { hash } from "node:crypto";
import * as v from "valibot";
import { type HttpClient, type HttpReply, type HttpRequest, statusError } from "../../io/net/http.ts";
import { patiently, WITH_A_BROKER } from "../../io/net/retry.ts";
import { parseJson } from "../../io/text/json.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError, failureOf } from "../../model/errors.ts";
import {
  failureSchema,
  MAX_MESSAGE_BYTES,
  type Message,
  type MessageOf,
  NOT_CONNECTED,
  PROTOCOL_VERSION,
  REPLIES,
} from "../protocol/messages.ts";
import { type Authentication, negotiate } from "../protocol/negotiation.ts";
import type { PeerSettings } from "../settings.ts";
import { type Authenticator, HEADERS } from "./authentication.ts";
import type { Agreed, Connection } from "./connection.ts";

interface OutgoingRequest extends Pick<HttpRequest, "method" | "repeatable" | "signal"> {
  readonly path: string;
  /** `open` may be called twice. */
  readonly body?: { readonly digest: string; readonly type: string; open(): HttpRequest["body"] };
}

/** Our way to one peer. It opens the connection when there is none, or when the peer has forgotten it. */
export interface PeerClient {
  send<Schema extends v.GenericSchema>(
    message: Message,
    reply: Schema,
    signal?: AbortSignal,
  ): Promise<v.InferOutput<Schema>>;
  /** Resolves only for a success. */
  request(request: OutgoingRequest): Promise<HttpReply>;
  /** Never fails for want of the peer, which finds out by itself if it misses this. */
  notify(event: MessageOf<"notifyConn">["event"], reason: string): Promise<void>;
  close(reason: string): Promise<void>;
}

export interface PeerClientParts {
  readonly ownName: string;
  readonly name: string;
  readonly settings: PeerSettings;
  readonly connection: Connection;
  readonly authenticator: Authenticator;
  readonly client: HttpClient;
}

const NOTICE_TIMEOUT_MS = 10_000;
const MAX_ERROR_BYTES = 64 * 1024;
const NO_BODY = hash("sha256", "");

export function createPeerClient({
  ownName,
  name,
  settings,
  connection,
  authenticator,
  client,
}: PeerClientParts): PeerClient {
  let opening: Promise<Agreed> | undefined;

  /** Outside a connection no kind of authentication is agreed, so every kind is offered. */
  async function transmitOnce({ path, body, method = "GET", ...options }: OutgoingRequest, agreed?: Agreed) {
    if (!settings.url) throw new BrokerError("unsupported", `the settings give no url for ${name}`);
    const kinds: readonly Authentication[] = agreed ? [agreed.terms.authentication] : connection.stance.authentications;
    const stated = { sender: ownName, connection: agreed?.id ?? "", digest: body?.digest ?? NO_BODY };
    const headers = {
      [HEADERS.sender]: stated.sender,
      [HEADERS.connection]: stated.connection,
      [HEADERS.digest]: stated.digest,
      ...(body && { "content-type": body.type }),
      ...(await authenticator.prove(kinds, { ...stated, recipient: name, method, path })),
    };
    return client.request(settings.url + path, { ...options, method, headers, body: body?.open() });
  }

  /** A busy peer has done nothing, so any request may be repeated. Its refusal must never count against a job. */
  async function transmit(asked: OutgoingRequest, agreed?: Agreed): Promise<HttpReply> {
    const reply = await patiently(() => transmitOnce(asked, agreed), { ...WITH_A_BROKER, signal: asked.signal });
    if (reply.status !== 429) return reply;
    await reply.discard();
    throw new BrokerError("unreachable", `${name} is too busy to answer`);
  }

  async function request(asked: OutgoingRequest): Promise<HttpReply> {
    let reply = await transmit(asked, connection.current() ?? (await open(asked.signal)));
    if (reply.status === NOT_CONNECTED) {
      await reply.discard();
      reply = await transmit(asked, await open(asked.signal));
    }
    await expectAnswer(reply, name);
    connection.heard();
    return reply;
  }

  /** Callers share one negotiation. If the first gives up, that is no cancellation of the others. */
  function open(signal?: AbortSignal): Promise<Agreed> {
    opening ??= agree(signal).finally(() => {
      opening = undefined;
    });
    return opening.catch((error) => {
      if (error instanceof BrokerError || signal?.aborted) throw error;
      throw new BrokerError("unreachable", `the connection to ${name} was not opened`, { cause: error });
    });
  }

  async function agree(signal?: AbortSignal): Promise<Agreed> {
    if (connection.state() === "open" && !connection.current()) await close("its settings have changed");
    const { rounds } = settings;
    let id = "";
    const outcome = await negotiate(connection.stance, rounds, async (terms, round) => {
      const reply = await transmit(posting({ type: "openConn", terms, round, rounds }, signal));
      const answer = await readReply(await expectAnswer(reply, name), REPLIES.openConn, name);
      if (answer.verdict === "accept") id = answer.connection;
      return answer;
    });
    if ("terms" in outcome) {
      connection.opened({ id, terms: outcome.terms });
      return { id, terms: outcome.terms };
    }
    connection.ended("refused", outcome.refusal);
    await notify("refusal", outcome.refusal);
    throw new BrokerError("refused", `${ownName} and ${name} cannot agree on terms: ${outcome.refusal}`);
  }

  const notify: PeerClient["notify"] = async (event, reason) => {
    const signal = AbortSignal.timeout(NOTICE_TIMEOUT_MS);
    await transmit(posting({ type: "notifyConn", event, reason }, signal)).then(
      (reply) => reply.discard(),
      (error) => signal.aborted || failureOf(error),
    );
  };

  async function close(reason: string): Promise<void> {
    const wasOpen = connection.record().state === "open";
    connection.ended("closed", `closed by ${ownName}: ${reason}`);
    if (wasOpen) await notify("close", reason);
  }

  return {
    request,
    send: async (message, reply, signal) => readReply(await request(posting(message, signal)), reply, name),
    notify,
    close,
  };
}

function posting(message: Message, signal?: AbortSignal): OutgoingRequest {
  const text = JSON.stringify({ version: PROTOCOL_VERSION, ...message });
  // Creating twice does no harm either, but the caller must learn that the jobs may exist, to remove them.
  const repeatable = message.type !== "submitJob" || message.phase !== "create";
  const body = { digest: hash("sha256", text), type: "application/json", open: () => text };
  return { method: "POST", path: "/peer/messages", body, repeatable, signal };
}

async function expectAnswer(reply: HttpReply, peer: string): Promise<HttpReply> {
  if (reply.status === 200) return reply;
  const explained = await readReply(reply, v.object({ error: failureSchema }), peer, MAX_ERROR_BYTES).catch(failureOf);
  if ("error" in explained) throw new BrokerError(explained.error.code, `${peer}: ${explained.error.message}`);
  // Whatever answered is no broker, so its "not found" says nothing of any job.
  throw new BrokerError("unreachable", statusError(reply, peer).message);
}

async function readReply<Schema extends v.GenericSchema>(
  reply: HttpReply,
  schema: Schema,
  peer: string,
  maxBytes = MAX_MESSAGE_BYTES,
): Promise<v.InferOutput<Schema>> {
  const text = await reply.text(maxBytes);
  try {
    return validate(schema, parseJson(text));
  } catch (cause) {
    throw new BrokerError("bad-reply", `cannot read the reply of ${peer}: ${failureOf(cause).message}`, { cause });
  }
}
