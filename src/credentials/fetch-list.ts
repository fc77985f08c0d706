import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing, writeFileAtomically } from "../io/disk/files.ts";
import { download, isWebAddress } from "../io/net/download.ts";
import { MEGABYTE } from "../io/text/quantities.ts";
import { BrokerError, messageOf } from "../model/errors.ts";
import type { EpochSeconds } from "../model/time.ts";
import { pemBlocks } from "./der.ts";
import { type ExpiredList, fetchedListPath, hasExpired, isSignedBy, parseList, REFRESH } from "./revocation.ts";

const LIMITS = { maxBytes: 64 * MEGABYTE, timeoutSeconds: 20 };

/** Does what fetch-crl would, for one authority and without root. Lists travel over plain HTTP, so the signature decides. */
export async function fetchList(
  expired: ExpiredList,
  directory: string,
  into: string,
  now: EpochSeconds,
): Promise<void> {
  const { authority } = expired;
  const problems: string[] = [];
  for (const url of await addressesOf(authority, directory)) {
    try {
      const content = await download(url, LIMITS);
      const list = parseList(content, url);
      if (!isSignedBy(list, authority)) throw new Error(`the list at ${url} is not signed by the authority`);
      if (hasExpired(list, now)) throw new Error(`the list at ${url} has expired too`);
      return await writeFileAtomically(fetchedListPath(into, authority), content);
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  const reason = problems.join("; ") || "its authority has no .crl_url file";
  throw new BrokerError("credentials", `${expired.message}, and no new one could be had: ${reason}`, {
    suggestion: REFRESH,
  });
}

/** IGTF puts NAME.crl_url beside NAME.pem, and formerly HASH.crl_url beside HASH.0. */
async function addressesOf(authority: Buffer, directory: string): Promise<string[]> {
  const read = async (name: string) => (await unlessMissing(readFile(join(directory, name), "latin1"))) ?? "";
  const addresses: string[] = [];
  for (const name of (await readdir(directory)).filter((each) => each.endsWith(".crl_url"))) {
    const beside = await Promise.all(["pem", "0"].map((ending) => read(name.replace(/crl_url$/, ending))));
    if (!pemBlocks(beside.join("\n"), "CERTIFICATE").some((each) => each.equals(authority))) continue;
    addresses.push(
      ...(await read(name))
        .split(/[\r\n]+/)
        .map((line) => line.trim())
        .filter(isWebAddress),
    );
  }
  return [...new Set(addresses)];
}
