import { createHttpClient, type HttpClient } from "../io/net/http.ts";
import { changesNothing, patiently } from "../io/net/retry.ts";
import { BrokerError, hasCode } from "../model/errors.ts";
import { createGridClient, isFromUnknownAuthority } from "./grid-client.ts";
import type { Lookup } from "./lookup.ts";
import { findTrust } from "./trust.ts";

const PATIENCE_SECONDS = 20;

/** For a VO's web servers, which have their certificates from public authorities or the grid's. It shows no credential. */
export function createWebClient(lookup: Lookup, timeoutSeconds?: number): HttpClient {
  const ordinary = createHttpClient({ timeoutSeconds });
  const grid = createGridClient({ credentials: {}, trust: findTrust({ ...lookup, kind: "grid" }), timeoutSeconds });
  const send: HttpClient["request"] = (url, request) =>
    ordinary.request(url, request).catch(async (error) => {
      if (!isFromUnknownAuthority(error)) throw error;
      return grid.request(url, request).catch((cause) => {
        if (!isFromUnknownAuthority(cause?.cause) && !hasCode(cause, "credentials")) throw cause;
        const message = `the certificate of ${new URL(url).host} is from no authority of the system's or the grid's`;
        throw new BrokerError("unreachable", message, { cause, suggestion: "install its CA, or set X509_CERT_DIR" });
      });
    });
  return {
    request: (url, request = {}) =>
      patiently(() => send(url, request), {
        isRepeatable: changesNothing(request),
        seconds: PATIENCE_SECONDS,
        signal: request.signal,
      }),
    close: async () => void (await Promise.all([ordinary.close(), grid.close()])),
  };
}
