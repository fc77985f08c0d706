import { type HttpClient, statusError } from "../io/net/http.ts";
import { elementsAt, parseXml, textAt, type XmlElement } from "../io/text/xml.ts";
import { groupBy } from "../model/collections.ts";
import { BrokerError, type Failure, failureOf, type Warn } from "../model/errors.ts";
import { readDer } from "./der.ts";
import { readMembership } from "./voms.ts";
import { serversOf, type VomsServer } from "./vomses.ts";

export interface VomsRequest {
  readonly vo: string;
  readonly servers: readonly VomsServer[];
  /** The first is the one by which sites map the user. */
  readonly fqans: readonly string[];
}

export interface VomsOptions {
  /** It shows the user's certificate. */
  readonly client: HttpClient;
  readonly lifetimeSeconds: number;
  readonly warn?: Warn;
  readonly signal?: AbortSignal;
}

const MAX_REPLY_BYTES = 1024 * 1024;
/** A server refuses an FQAN that is percent-encoded, so only what needs no encoding can be asked for. */
const FQAN = /^(\/[\w.-]+)+(\/Role=[\w.-]+)?$/;

/** Reads arcproxy's `VO`, `VO:/VO/GROUP`, `VO:/VO/Role=ROLE` and `VO:/Role=ROLE`, and makes one request for each VO. */
export function vomsRequests(specs: readonly string[], known: readonly VomsServer[]): VomsRequest[] {
  const wishes = specs.map((spec) => {
    const [, name = "", wanted = ""] = /^([^:]*):?(.*)$/s.exec(spec) ?? [];
    const servers = serversOf(name, known);
    const [{ vo }] = servers;
    const fqan = /^(all)?$/i.test(wanted) ? `/${vo}` : shortForm(wanted.replace(/^\/?Role=/i, `/${vo}/Role=`));
    if (FQAN.test(fqan) && fqan.split("/")[1] === vo) return { vo, servers, fqan };
    throw new BrokerError("invalid-input", `${wanted} is no group or role of ${vo}`, {
      suggestion: `write ${name}:/${vo}/GROUP or ${name}:/${vo}/Role=ROLE`,
    });
  });
  return [...groupBy(wishes, ({ vo }) => vo)].map(([vo, own]) => ({
    vo,
    servers: own[0]?.servers ?? [],
    fqans: [...new Set(own.map(({ fqan }) => fqan))],
  }));
}

/** An attribute certificate, from the first server that gives all that was asked for. */
export async function fetchAttributes({ vo, servers, fqans }: VomsRequest, options: VomsOptions): Promise<Buffer> {
  const failures: Failure[] = [];
  for (const { address } of servers) {
    try {
      const certificate = await ask(address, fqans, options);
      for (const { message } of failures) options.warn?.({ code: "voms-server-failed", message });
      return certificate;
    } catch (error) {
      failures.push(failureOf(error));
    }
  }
  const code = failures.find((failure) => failure.code !== "unreachable")?.code ?? "unreachable";
  throw new BrokerError(
    code,
    `no attributes of ${vo} could be had: ${failures.map(({ message }) => message).join("; ")}`,
  );
}

async function ask(address: string, fqans: readonly string[], options: VomsOptions): Promise<Buffer> {
  const query = `fqans=${fqans.join(",")}&lifetime=${Math.ceil(options.lifetimeSeconds)}`;
  const reply = await options.client.request(`https://${address}/generate-ac?${query}`, { signal: options.signal });
  // The status says little: a certificate whose life was shortened comes with 500.
  const document = readReply(await reply.text(MAX_REPLY_BYTES));
  const encoded = textAt(document, "ac");
  if (!encoded) {
    const reasons = elementsAt(document, "error", "message").map(({ text }) => text.trim());
    if (reasons.length === 0) throw statusError({ ...reply, reason: "without attributes" }, address);
    throw new BrokerError("refused", `${address} refused ${fqans.join(", ")}: ${reasons.join("; ")}`);
  }
  const certificate = readDer(Buffer.from(encoded, "base64"));
  const granted = readMembership(certificate).flatMap((membership) => membership.fqans.map(shortForm));
  const withheld = fqans.filter((fqan) => !granted.includes(fqan));
  if (withheld.length > 0) throw new BrokerError("refused", `${address} does not give you ${withheld.join(", ")}`);
  return certificate.encoded;
}

function readReply(text: string): XmlElement | undefined {
  try {
    return parseXml(text);
  } catch (error) {
    if (error instanceof BrokerError) return undefined;
    throw error;
  }
}

function shortForm(fqan: string): string {
  return fqan.replace(/(\/Role=NULL)?(\/Capability=NULL)?\/?$/, "");
}
