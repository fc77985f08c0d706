import { connect } from "node:net";
import { FilterParser, MessageParser, SearchEntry, SearchRequest, SearchResponse, UnbindRequest } from "ldapts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { formatBytes, formatCount } from "../../model/format.ts";
import type { QueryOptions } from "../../model/sources.ts";
import { requireNetworkAddress } from "../addresses.ts";
import { attributesOf, printable } from "../cleaning/fields.ts";
import type { LdapEntry } from "./entry.ts";

export interface LdapSearch {
  /** `ldap://host:port/base`. */
  readonly url: string;
  readonly scope: "base" | "sub";
  readonly filter: string;
}

const MAX_REPLY_BYTES = 32 * 1024 * 1024;
const SUCCESS = 0;
const NO_SUCH_OBJECT = 32;
/** Result codes of RFC 4511 after which the entries sent so far are still good. */
const SERVER_LIMITS = new Map([
  [3, "time"],
  [4, "size"],
  [11, "administrative"],
]);

/** One anonymous search. A base that the server lacks gives no entries. */
export async function searchLdap(search: LdapSearch, { signal, warn }: QueryOptions): Promise<LdapEntry[]> {
  const { entries, result } = await exchange(search, signal);
  const limit = SERVER_LIMITS.get(result.status);
  if (limit) {
    const message = `${search.url} stopped at its ${limit} limit after ${formatCount(entries.length, "item")}`;
    warn({ code: "information-truncated", message: `${message}; queues or details may be missing` });
  } else if (result.status !== SUCCESS && result.status !== NO_SUCH_OBJECT) {
    const detail = printable(result.errorMessage);
    throw new BrokerError("bad-reply", `the search failed with LDAP result ${result.status} ${detail}`.trim());
  }
  return entries;
}

/**
 * Speaks ldapts's messages over a socket of our own. Its `Client` cannot be stopped while it connects, takes a reply of
 * any size, and either hides that the server cut a reply short or throws away what did arrive.
 */
function exchange({ url, scope, filter }: LdapSearch, signal: AbortSignal) {
  const { host, port = 389, path = "/" } = requireNetworkAddress(url);
  const request = new SearchRequest({
    messageId: 1,
    baseDN: path.slice(1).replaceAll("%20", " "),
    scope,
    filter: FilterParser.parseString(filter),
    // The default of 10 s would cut a search short of our own deadline.
    timeLimit: 0,
  });
  const requests = new Map([["1", { message: request }]]);
  const socket = connect({ host: host.replace(/^\[|\]$/g, ""), port, signal });
  const parser = new MessageParser();
  const entries: LdapEntry[] = [];

  return new Promise<{ entries: LdapEntry[]; result: SearchResponse }>((resolve, reject) => {
    const garbled = (cause: unknown) => reject(new BrokerError("bad-reply", "the reply is not LDAP", { cause }));
    parser.on("error", garbled);
    parser.on("message", (message) => {
      if (message instanceof SearchEntry) entries.push(entryOf(message));
      if (!(message instanceof SearchResponse)) return;
      socket.write(new UnbindRequest({ messageId: 2 }).write());
      resolve({ entries, result: message });
    });
    socket.on("data", (chunk) => {
      if (socket.bytesRead > MAX_REPLY_BYTES) {
        return reject(new BrokerError("limit-exceeded", `the reply is larger than ${formatBytes(MAX_REPLY_BYTES)}`));
      }
      try {
        parser.read(chunk, requests);
      } catch (error) {
        garbled(error);
      }
    });
    socket.on("error", (cause) => {
      const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
      reject(signal.aborted ? signal.reason : new BrokerError("unreachable", reason, { cause }));
    });
    socket.on("close", () => reject(new BrokerError("unreachable", "the connection closed before the reply ended")));
    socket.write(request.write());
  }).finally(() => socket.destroy());
}

function entryOf({ name, attributes }: SearchEntry): LdapEntry {
  const pairs = attributes.flatMap(({ type, values }) => values.map((value) => [type, value.toString()] as const));
  return { dn: name, attributes: attributesOf(pairs) };
}
