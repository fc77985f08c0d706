import type { ServerResponse } from "node:http";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { INERT } from "./errors.ts";

/** Sends a file as a download called `name`. */
export async function streamResponse(
  content: Readable,
  outgoing: ServerResponse,
  { name, signal }: { readonly name: string; readonly signal: AbortSignal },
): Promise<Response> {
  outgoing.writeHead(200, {
    ...INERT,
    "content-type": "application/octet-stream",
    "content-disposition": dispositionOf(name),
  });
  // A failure cuts the connection, which is HTTP's only way to say that a body is incomplete.
  await pipeline(content, outgoing, { signal }).catch(() => outgoing.destroy());
  return RESPONSE_ALREADY_SENT;
}

/** RFC 6266: a plain name for old clients, and the true one where that differs. */
function dispositionOf(name: string): string {
  const plain = name.replace(/[^\w.-]/g, "_");
  const encoded = Buffer.from(name).toString("hex").replace(/../g, "%$&");
  return `attachment; filename="${plain}"${plain === name ? "" : `; filename*=UTF-8''${encoded}`}`;
}
