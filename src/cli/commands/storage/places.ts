import { setMaxListeners } from "node:events";
import { openCredentials } from "../../../credentials/lookup.ts";
import { findTrust } from "../../../credentials/trust.ts";
import { BrokerError } from "../../../model/errors.ts";
import { parseAddress } from "../../../storage/address.ts";
import { createStorageClient } from "../../../storage/client.ts";
import { localPlace } from "../../../storage/local.ts";
import type { Place } from "../../../storage/place.ts";
import { collectingFailure, type StorageFailure } from "../../../storage/tree.ts";
import { webdavPlace } from "../../../storage/webdav.ts";
import type { CommandContext, GlobalArguments } from "../../command.ts";
import { configure } from "../../command-env.ts";
import type { ConnectionArguments } from "../../flags/connection.ts";
import { printError, printJson } from "../../output.ts";

type StorageArguments = GlobalArguments & ConnectionArguments;

export const URLS = { type: "string", array: true, demandOption: true, describe: "https:// or davs://" } as const;

/** `instead` is ARC's command for other protocols. */
export async function withPlaces<Result>(
  args: StorageArguments,
  { texts, instead, signal }: { texts: readonly string[]; instead: string; signal: AbortSignal },
  use: (places: Place[]) => Promise<Result>,
): Promise<Result> {
  const addresses = texts.map((text) => parseAddress(text, instead));
  const { configuration, options, warn } = await configure(args);
  const credentials = await openCredentials({ ...configuration, authentication: options.authentication, warn });
  const trust = findTrust({ ...configuration, kind: options.trust });
  setMaxListeners(0, signal);
  const client = createStorageClient({
    credentials,
    trust,
    timeoutSeconds: configuration.timeoutSeconds,
    warn,
    signal,
  });
  const placeOf = (address: URL | string): Place =>
    typeof address === "string" ? localPlace(address, signal) : webdavPlace(address, client);
  return use(addresses.map(placeOf)).finally(() => client.close());
}

/** Works on each URL in turn, whether or not the one before failed. */
export function forEachUrl(
  args: StorageArguments & { readonly urls: readonly string[] },
  { signal, instead }: Pick<CommandContext, "signal"> & { readonly instead: string },
  work: (place: Place) => Promise<unknown>,
): Promise<StorageFailure[]> {
  return withPlaces(args, { texts: args.urls, instead, signal }, async (places) => {
    const local = places.find(({ isRemote }) => !isRemote);
    if (local)
      throw new BrokerError("invalid-input", `${local.address} is no URL of storage, such as https://HOST/PATH`);
    const failures: StorageFailure[] = [];
    for (const place of places) await collectingFailure(failures, place, work(place));
    return failures;
  });
}

/** Resolves to the exit code. */
export function report({ json }: GlobalArguments, failures: readonly StorageFailure[], document: object): number {
  for (const { message } of failures) printError(message);
  if (json) printJson({ ...document, failures });
  return failures.length > 0 ? 1 : 0;
}
