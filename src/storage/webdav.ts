import { buffer } from "node:stream/consumers";
import { type HttpReply, type HttpRequest, statusError } from "../io/net/http.ts";
import { BrokerError, hasCode } from "../model/errors.ts";
import { MINUTE } from "../model/time.ts";
import { type Algorithm, parseDigest, WANT_DIGEST } from "./checksum.ts";
import type { StorageClient } from "./client.ts";
import { type Listing, parseListing } from "./listing.ts";
import { type Content, draftName, type Entry, type Fingerprint, type Place } from "./place.ts";

const MAX_LISTING_BYTES = 256 * 1024 * 1024;
/** Up to here a file is sent at once, which is quicker than asking whether to send it. */
const SMALL_FILE_BYTES = 256 * 1024;
/** A server reads a whole file for its checksum, and is silent meanwhile. */
const CHECKSUM_TIMEOUT_SECONDS = 10 * MINUTE;
const CLEANUP_TIMEOUT_MS = 5000;
/** What servers that do not know PROPFIND answer to it. */
const PLAIN_STATUSES = [200, 400, 405, 501];
/** 202 is only a promise, as for a file on tape. 206 would be a part of a file, and 207 says that a part has failed. */
const DONE = [200, 201, 203, 204];
const SCOPES: Readonly<Record<string, string>> = {
  PUT: "storage.create, or storage.modify to overwrite,",
  MKCOL: "storage.create",
  MOVE: "storage.modify",
  DELETE: "storage.modify",
};
const PROPERTIES =
  '<?xml version="1.0"?><propfind xmlns="DAV:"><prop><resourcetype/><getcontentlength/><getlastmodified/></prop></propfind>';

/** What the places on one server share. */
interface Server {
  readonly client: StorageClient;
  /** Known from its first listing. xrootd neither encodes the names that it lists, nor decodes where to move a file. */
  dialect?: "webdav" | "xrootd" | "plain";
  software?: string;
  /** The kind of checksum that it last offered. */
  algorithm?: Algorithm;
  mayRename?: Promise<boolean>;
}

export function webdavPlace(url: URL, client: StorageClient): Place {
  return new WebdavPlace(url, { client });
}

class WebdavPlace implements Place {
  readonly isRemote = true;
  readonly address: string;
  readonly name: string;
  readonly #url: URL;
  readonly #server: Server;

  constructor(url: URL, server: Server) {
    this.#url = withPath(url, url.pathname.replace(/\/+$/, ""));
    this.#server = server;
    this.address = this.#url.origin + this.#url.pathname;
    this.name = decodeURIComponent(this.#url.pathname.split("/").at(-1) ?? "");
  }

  /** Grid storage keeps Adler-32, and a plain Apache nothing. A wrong guess costs a second reading of one file. */
  expectedChecksum(): Algorithm | undefined {
    return this.#server.algorithm ?? (this.#server.software?.startsWith("Apache") ? undefined : "adler32");
  }

  child(name: string): WebdavPlace {
    return new WebdavPlace(withPath(this.#url, this.#asFolder().pathname + encodeURIComponent(name)), this.#server);
  }

  parent(): WebdavPlace | undefined {
    if (!this.name) return undefined;
    return new WebdavPlace(withPath(this.#url, this.#url.pathname.replace(/[^/]+$/, "")), this.#server);
  }

  async stat(): Promise<Entry | undefined> {
    try {
      const self = (await this.#propfind(this.#url, 0))?.self ?? { isFolder: false, ...(await this.#head()) };
      return { ...self, name: this.name };
    } catch (error) {
      if (hasCode(error, "not-found")) return undefined;
      if (!hasCode(error, "credentials")) throw error;
      // The right to list is not that to read or to create. A refusal of this too is told as the first was.
      return this.#unlisted().catch((second) => (hasCode(second, "not-found") ? undefined : Promise.reject(error)));
    }
  }

  async #unlisted(): Promise<Entry> {
    const reply = await this.#succeed(this.#url, () => ({ method: "HEAD" }));
    await reply.discard();
    const isFolder = /html|directory/.test(String(reply.headers["content-type"])) && !/\.x?html?$/i.test(this.name);
    return {
      name: this.name,
      isFolder,
      isUnlisted: true,
      sizeBytes: isFolder ? undefined : fingerprintIn(reply).sizeBytes,
    };
  }

  async list(): Promise<Entry[]> {
    const listing = await this.#propfind(this.#asFolder(), 1);
    if (listing) return listing.children;
    throw new BrokerError("unsupported", `${this.address} cannot be listed, as its server does not speak WebDAV`);
  }

  async read(): Promise<Content> {
    const reply = await this.#succeed(this.#url, () => withChecksum("GET"));
    return { ...fingerprintIn(reply), body: reply.stream() };
  }

  async write(open: () => Promise<Content>, verify: (arrived: Fingerprint) => Promise<void>): Promise<void> {
    if (!this.#server.dialect) await this.stat();
    this.#checkName();
    // Where a file cannot be renamed, a failure is followed by deleting the file itself.
    const draft = (await this.#mayRename()) ? this.#draft() : this;
    let isSent = false;
    const prepare = async (): Promise<HttpRequest> => {
      const request = await putting(await open());
      isSent = true;
      return request;
    };
    try {
      await (await draft.#succeed(draft.#url, prepare)).discard();
      const arrived = await draft.#head(withChecksum("HEAD"));
      this.#server.algorithm = arrived.checksum?.algorithm;
      await verify(arrived);
      if (draft !== this) await draft.#moveTo(this);
    } catch (error) {
      // With a signal of its own, since the error may be that the user's has fired.
      const removal = { method: "DELETE", signal: AbortSignal.timeout(CLEANUP_TIMEOUT_MS) } as const;
      const isUntouched = !isSent || (draft === this && hasCode(error, "credentials", "refused", "not-found"));
      const isLeft =
        !isUntouched &&
        (await draft.#change(draft.#url, removal).then(
          () => false,
          (cause) => hasCode(cause, "credentials"),
        ));
      if (!(error instanceof BrokerError)) throw error;
      if (isLeft && (await draft.stat().catch(() => undefined))) {
        const message = `${error.message}; ${draft.address} is left, and may be incomplete`;
        throw new BrokerError("credentials", message, {
          cause: error,
          suggestion: "to delete it takes the right storage.modify",
        });
      }
      throw new BrokerError(error.code, error.message.replace(draft.address, this.address), { ...error, cause: error });
    }
  }

  #draft(): WebdavPlace {
    return this.parent()?.child(draftName()) ?? this;
  }

  /** StoRM renames only under storage.modify, and a draft could then not even be deleted. So a missing file is tried first. */
  async #mayRename(): Promise<boolean> {
    const { dialect, client } = this.#server;
    if (dialect === "plain") return false;
    if (client.scopes.length === 0 || client.scopes.includes("storage.modify:/")) return true;
    this.#server.mayRename ??= this.#draft()
      .#moveTo(this.#draft())
      .then(
        () => true,
        (error) => !hasCode(error, "credentials"),
      );
    return this.#server.mayRename;
  }

  async makeFolder(): Promise<void> {
    await this.#change(this.#asFolder(), { method: "MKCOL" }).catch(async (error) => {
      const entry = await this.stat();
      if (!entry?.isFolder && !entry?.isUnlisted) throw error;
    });
  }

  remove({ isFolder }: Pick<Entry, "isFolder">): Promise<void> {
    return this.#change(isFolder ? this.#asFolder() : this.#url, { method: "DELETE" });
  }

  #moveTo(target: WebdavPlace): Promise<void> {
    const { origin, pathname, href } = target.#url;
    // A header's characters are sent as bytes.
    const literal = origin + Buffer.from(decodeURIComponent(pathname)).toString("latin1");
    const destination = this.#server.dialect === "xrootd" ? literal : href;
    return this.#change(this.#url, { method: "MOVE", headers: { destination, overwrite: "T" } });
  }

  /** Absent where the server does not speak WebDAV. */
  async #propfind(url: URL, depth: 0 | 1): Promise<Listing | undefined> {
    const headers = { depth: String(depth), "content-type": "application/xml" };
    const reply = await this.#server.client.request(url, () => ({ method: "PROPFIND", headers, body: PROPERTIES }));
    this.#server.dialect = dialectOf(reply);
    this.#server.software = String(reply.headers.server);
    if (reply.status !== 207) await reply.discard();
    this.#checkName();
    if (this.#server.dialect === "plain") return undefined;
    if (reply.status !== 207) throw this.#refusal(reply, "PROPFIND");
    return parseListing(await reply.text(MAX_LISTING_BYTES), this.address, this.#server.dialect === "xrootd");
  }

  async #head(request: HttpRequest = { method: "HEAD" }): Promise<Fingerprint> {
    const reply = await this.#succeed(this.#url, () => request);
    await reply.discard();
    return fingerprintIn(reply);
  }

  async #change(url: URL, request: HttpRequest): Promise<void> {
    await (await this.#succeed(url, () => request)).discard();
  }

  async #succeed(url: URL, prepare: () => HttpRequest | Promise<HttpRequest>): Promise<HttpReply> {
    this.#checkName();
    let method: HttpRequest["method"];
    const reply = await this.#server.client.request(url, async () => {
      const request = await prepare();
      method = request.method;
      return request;
    });
    if (DONE.includes(reply.status)) return reply;
    await reply.discard();
    if (reply.status !== 409) throw this.#refusal(reply, method);
    throw new BrokerError("not-found", `the folder of ${this.address} does not exist`);
  }

  #refusal(reply: HttpReply, method: HttpRequest["method"] = "GET"): BrokerError {
    const error = statusError(reply, this.address);
    const { scopes } = this.#server.client;
    if (reply.status !== 403 || scopes.length === 0) return error;
    const suggestion = `this takes ${SCOPES[method] ?? "storage.read"} for that path, and the token has ${scopes.join(" ")}`;
    return new BrokerError(error.code, error.message, { suggestion });
  }

  /** xrootd would cut the name short there, and so act on another file. */
  #checkName(): void {
    if (this.#server.dialect !== "xrootd" || !/%3F|%[01][\dA-F]|%7F|%20$/i.test(this.#url.pathname)) return;
    const message = `${this.address}: xrootd cannot take a name with "?" or a control character, or that ends in a space`;
    throw new BrokerError("unsupported", message);
  }

  #asFolder(): URL {
    return withPath(this.#url, this.#url.pathname.replace(/\/?$/, "/"));
  }
}

function dialectOf({ status, headers }: HttpReply): Server["dialect"] {
  if (/^xrootd/i.test(String(headers.server))) return "xrootd";
  return PLAIN_STATUSES.includes(status) ? "plain" : "webdav";
}

function withPath(url: URL, pathname: string): URL {
  return Object.assign(new URL(url), { pathname });
}

function withChecksum(method: "GET" | "HEAD"): HttpRequest {
  return { method, headers: { "want-digest": WANT_DIGEST }, timeoutSeconds: CHECKSUM_TIMEOUT_SECONDS };
}

async function putting({ body, sizeBytes }: Content): Promise<HttpRequest> {
  if (sizeBytes === undefined) return { method: "PUT", body };
  const headers = { "content-length": String(sizeBytes) };
  return { method: "PUT", headers, body: sizeBytes > SMALL_FILE_BYTES ? body : await buffer(body) };
}

function fingerprintIn({ headers }: HttpReply): Fingerprint {
  const length = headers["content-length"];
  return { sizeBytes: length ? Number(length) : undefined, checksum: parseDigest(String(headers.digest ?? "")) };
}
