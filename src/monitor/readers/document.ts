import { resolve } from "node:path";
import { readFileBytes, readTextFile } from "../../io/disk/files.ts";
import { download, isWebAddress } from "../../io/net/download.ts";
import type { DocumentSettings } from "../settings.ts";
import type { ReadContext } from "./reading.ts";

export const MAX_DOCUMENT_BYTES = 32 * 2 ** 20;
const MAX_SECRET_BYTES = 64 * 1024;

/** What a monitor publishes, from its web address or from a file. */
export async function readDocument(
  settings: DocumentSettings,
  { directory, deadlineSeconds, signal }: ReadContext,
): Promise<Buffer> {
  if (!isWebAddress(settings.from)) return readFileBytes(resolve(directory, settings.from), MAX_DOCUMENT_BYTES);
  return download(settings.from, {
    headers: await authorization(settings, directory),
    maxBytes: MAX_DOCUMENT_BYTES,
    timeoutSeconds: deadlineSeconds,
    signal,
  });
}

export async function readDocumentText(...args: Parameters<typeof readDocument>): Promise<string> {
  return new TextDecoder().decode(await readDocument(...args));
}

async function authorization({ login }: DocumentSettings, directory: string): Promise<Record<string, string>> {
  if (!login) return {};
  const secretIn = async (file: string): Promise<string> =>
    (await readTextFile(resolve(directory, file), MAX_SECRET_BYTES)).trim();
  if ("tokenFile" in login) return { authorization: `Bearer ${await secretIn(login.tokenFile)}` };
  const pair = Buffer.from(`${login.user}:${await secretIn(login.passwordFile)}`);
  return { authorization: `Basic ${pair.toString("base64")}` };
}
