import type { IncomingMessage } from "node:http";
import { readBytes } from "../../io/disk/files.ts";
import { parseJson } from "../../io/text/json.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import type { Operation } from "../api/operations.ts";
import { Refusal } from "./errors.ts";

const UTF8 = new TextDecoder("utf-8", { fatal: true });
const SILENCE_MS = 120_000;

/** The body, in a form that can be given up halfway while the connection stays fit to carry the refusal. */
export async function* chunksOfBody(incoming: IncomingMessage, maxBytes: number): AsyncGenerator<Buffer> {
  if (Number(incoming.headers["content-length"]) > maxBytes) {
    throw new BrokerError("limit-exceeded", `the request is larger than ${formatBytes(maxBytes)}`);
  }
  incoming.setTimeout(SILENCE_MS, () => incoming.destroy());
  try {
    yield* incoming.iterator({ destroyOnReturn: false });
  } catch (cause) {
    throw new BrokerError("invalid-input", "the request broke off", { cause });
  } finally {
    // The answer may take as long as the work does.
    incoming.socket?.setTimeout(0);
  }
}

export async function readJsonBody(
  incoming: IncomingMessage,
  maxBytes: number,
  count: (body: AsyncIterable<Buffer>) => AsyncIterable<Buffer>,
): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(incoming.headers["content-type"] ?? "")) {
    throw new Refusal(415, "unsupported", "the request must have Content-Type: application/json");
  }
  const bytes = await readBytes(count(chunksOfBody(incoming, maxBytes)), maxBytes, "the request");
  return parseJson(decode(bytes));
}

function decode(bytes: Buffer): string {
  try {
    return UTF8.decode(bytes);
  } catch (cause) {
    throw new BrokerError("invalid-input", "the request is not UTF-8 text", { cause });
  }
}

/** A query holds only text, which becomes what the schema expects. A list is a repeated name. */
export function readQuery(
  query: Readonly<Record<string, string[]>>,
  { input }: Pick<Operation, "input">,
): Record<string, unknown> {
  const entries = Object.entries(query).map(([name, values]) => {
    const field = Object.hasOwn(input.entries, name) ? input.entries[name] : undefined;
    const expects = field?.expects ?? "";
    if (expects.includes("Array")) return [name, values];
    if (values.length > 1) throw new BrokerError("invalid-input", `${name} is given more than once`);
    return [name, typed(values[0] ?? "", expects)];
  });
  return Object.fromEntries(entries);
}

function typed(text: string, expects: string): unknown {
  if (expects.includes("boolean") && (text === "true" || text === "false")) return text === "true";
  return expects.includes("number") && /^\d+$/.test(text) ? Number(text) : text;
}
