import { openStorage, placesBy } from "../../../broker/storage.ts";
import { BrokerError } from "../../../model/errors.ts";
import { parseAddress } from "../../../storage/address.ts";
import type { PlaceOf } from "../../../storage/patterns.ts";
import type { Place } from "../../../storage/place.ts";
import { collectingFailure, type StorageFailure } from "../../../storage/tree.ts";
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
  use: (places: Place[], placeOf: PlaceOf) => Promise<Result>,
): Promise<Result> {
  // A slip in an address is told before one in the credentials.
  for (const text of texts) parseAddress(text, instead);
  const { configuration, options, warn } = await configure(args);
  const client = await openStorage({ ...options, configuration, warn, signal });
  const placeOf = placesBy(client, instead, signal);
  return use(texts.map(placeOf), placeOf).finally(() => client.close());
}

/** Works on each URL in turn, whether or not the one before failed. */
export function forEachUrl(
  args: StorageArguments & { readonly urls: readonly string[] },
  { signal, instead }: Pick<CommandContext, "signal"> & { readonly instead: string },
  work: (place: Place, text: string, placeOf: PlaceOf) => Promise<unknown>,
): Promise<StorageFailure[]> {
  return withPlaces(args, { texts: args.urls, instead, signal }, async (places, placeOf) => {
    const local = places.find(({ isRemote }) => !isRemote);
    if (local)
      throw new BrokerError("invalid-input", `${local.address} is no URL of storage, such as https://HOST/PATH`);
    const failures: StorageFailure[] = [];
    for (const [index, place] of places.entries())
      await collectingFailure(failures, place, work(place, String(args.urls[index]), placeOf));
    return failures;
  });
}

/** Resolves to the exit code. */
export function report({ json }: GlobalArguments, failures: readonly StorageFailure[], document: object): number {
  for (const { message } of failures) printError(message);
  if (json) printJson({ ...document, failures });
  return failures.length > 0 ? 1 : 0;
}
