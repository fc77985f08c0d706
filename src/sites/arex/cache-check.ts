import type { HttpClient } from "../../io/net/http.ts";
import { elementsAt, escapeXml, textAt } from "../../io/text/xml.ts";
import { chunksOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { parseReply } from "./rest.ts";

const URLS_PER_REQUEST = 1000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
/** A-REX does not check that it has a plugin for a URL before it uses it, so we ask only for those that every site has. */
const ALWAYS_SUPPORTED = /^(https?|davs?|srm|rucio):\/\/[^/]/;

/** The sizes of the URLs that a site has cached. This is the one call that A-REX offers only over SOAP. */
export async function checkCache(
  client: HttpClient,
  endpoint: string,
  urls: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, number>> {
  const host = new URL(endpoint).hostname;
  const sizes = new Map<string, number>();
  const askable = [...new Set(urls)].filter((url) => ALWAYS_SUPPORTED.test(url) && URL.canParse(url));
  for (const chunk of chunksOf(askable, URLS_PER_REQUEST)) {
    const headers = { "content-type": "text/xml" };
    const reply = await client.request(endpoint, {
      method: "POST",
      repeatable: true,
      headers,
      body: envelope(chunk),
      signal,
    });
    const [body] = elementsAt(parseReply(await reply.text(MAX_REPLY_BYTES), host), "Body");
    const [results] = elementsAt(body, "CacheCheckResponse", "CacheCheckResult");
    if (!results) {
      const reason = textAt(body, "Fault", "faultstring") ?? `${reply.status} ${reply.reason}`;
      if (reason === "Cache is disabled") return sizes;
      throw new BrokerError("refused", `${host} did not check its cache: ${reason}`);
    }
    for (const result of elementsAt(results, "Result")) {
      const url = textAt(result, "FileURL");
      if (url && textAt(result, "ExistInTheCache") === "true") sizes.set(url, Number(textAt(result, "FileSize")) || 0);
    }
  }
  return sizes;
}

function envelope(urls: readonly string[]): string {
  return `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"><soap:Body>
<CacheCheck xmlns="http://www.nordugrid.org/schemas/a-rex"><TheseFilesNeedToCheck>
${urls.map((url) => `<FileURL>${escapeXml(url)}</FileURL>`).join("\n")}
</TheseFilesNeedToCheck></CacheCheck></soap:Body></soap:Envelope>`;
}
