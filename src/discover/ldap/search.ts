import { connect } from "node:net";
import { unescape as decodePercents } from "node:querystring";
import {
  FilterParser,
  MessageParser,
  PagedResultsControl,
  SearchEntry,
  SearchReference,
  SearchRequest,
  SearchResponse,
  UnbindRequest,
} from "ldapts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { formatBytes, formatCount, formatSome } from "../../model/format.ts";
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
const SIZE_LIMIT = 4;
const REFERRAL = 10;
const NO_SUCH_OBJECT = 32;
/** Result codes of RFC 4511 after which the entries sent so far are still good. */
const SERVER_LIMITS = new Map([
  [3, "time"],
  [SIZE_LIMIT, "size"],
  [11, "administrative"],
]);

interface Answer {
  readonly entries: LdapEntry[];
  /** The servers that it says have more. */
  readonly referrals: string[];
  readonly result: SearchResponse;
}

/** One anonymous search. A base that the server lacks gives no entries. Referrals are named, and not followed. */
export async function searchLdap(search: LdapSearch, { signal, warn }: QueryOptions): Promise<LdapEntry[]> {
  const { entries, referrals, result } = await inPagesIfCut(search, await exchange(search, signal), signal);
  const limit = SERVER_LIMITS.get(result.status);
  const referral = `it refers to ${printable(formatSome([...new Set(referrals)], 3)) || "another server"}, which is not asked`;
  if (result.status === REFERRAL)
    throw new BrokerError("bad-reply", referral, { suggestion: "name that server instead" });
  if (referrals.length > 0)
    warn({ code: "information-truncated", message: `${search.url}: ${referral}; queues may be missing` });
  if (limit) {
    const message = `${search.url} stopped at its ${limit} limit after ${formatCount(entries.length, "item")}`;
    warn({ code: "information-truncated", message: `${message}; queues or details may be missing` });
  } else if (result.status !== SUCCESS && result.status !== NO_SUCH_OBJECT) {
    const detail = printable(result.errorMessage);
    throw new BrokerError("bad-reply", `the search failed with LDAP result ${result.status} ${detail}`.trim());
  }
  return entries;
}

/** A server that limits one reply may give the rest in pages (RFC 2696). It has just shown how large one may be. */
async function inPagesIfCut(search: LdapSearch, first: Answer, signal: AbortSignal): Promise<Answer> {
  if (first.result.status !== SIZE_LIMIT || first.entries.length === 0) return first;
  const paged = await exchange(search, signal, first.entries.length);
  return paged.entries.length >= first.entries.length ? paged : first;
}

/**
 * Speaks ldapts's messages over a socket of our own. Its `Client` cannot be stopped while it connects, takes a reply of
 * any size, and either hides that the server cut a reply short or throws away what did arrive.
 */
function exchange({ url, scope, filter }: LdapSearch, signal: AbortSignal, pageSize?: number): Promise<Answer> {
  const { host, port = 389, path = "/" } = requireNetworkAddress(url);
  const paging = pageSize === undefined ? undefined : new PagedResultsControl({ value: { size: pageSize } });
  const request = new SearchRequest({
    messageId: 1,
    controls: paging && [paging],
    baseDN: decodePercents(path.slice(1)),
    scope,
    filter: FilterParser.parseString(filter),
    // The default of 10 s would cut a search short of our own deadline.
    timeLimit: 0,
  });
  const requests = new Map([["1", { message: request }]]);
  const socket = connect({ host: host.replace(/^\[|\]$/g, ""), port, signal });
  const parser = new MessageParser();
  const entries: LdapEntry[] = [];

  const referrals: string[] = [];
  let lastChunk: Buffer = Buffer.alloc(0);

  return new Promise<Answer>((resolve, reject) => {
    const garbled = (cause: unknown) => reject(new BrokerError("bad-reply", "the reply is not LDAP", { cause }));
    parser.on("error", garbled);
    parser.on("message", (message) => {
      if (message instanceof SearchEntry) entries.push(entryOf(message));
      if (message instanceof SearchReference) referrals.push(...message.uris);
      if (!(message instanceof SearchResponse)) return;
      const cookie = message.controls?.find((control) => control instanceof PagedResultsControl)?.value?.cookie;
      if (paging?.value && cookie?.length && message.status === SUCCESS) {
        paging.value.cookie = cookie;
        return void socket.write(request.write());
      }
      // ldapts drops the referrals of a result.
      if (message.status === REFERRAL) referrals.push(...(lastChunk.toString().match(/ldaps?:\/\/[!-~]+/g) ?? []));
      socket.write(new UnbindRequest({ messageId: 2 }).write());
      resolve({ entries, referrals, result: message });
    });
    socket.on("data", (chunk) => {
      if (socket.bytesRead > MAX_REPLY_BYTES) {
        return reject(new BrokerError("limit-exceeded", `the reply is larger than ${formatBytes(MAX_REPLY_BYTES)}`));
      }
      try {
        lastChunk = chunk;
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
  const pairs: [string, string][] = [];
  for (const { type, values } of attributes) for (const value of values) pairs.push([type, value.toString()]);
  return { dn: name, attributes: attributesOf(pairs) };
}
