import { parseJson } from "../../io/text/json.ts";
import { parseInstant } from "../../io/text/quantities.ts";
import { BrokerError } from "../../model/errors.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { Sample } from "../forecast.ts";
import type { JsonSettings } from "../settings.ts";
import { readDocumentText } from "./document.ts";
import { nameMatcher } from "./names.ts";
import { combineSamples, decimalIn, LATEST_EPOCH_SECONDS, type ReadContext, type Reading } from "./reading.ts";

export async function readJson(settings: JsonSettings, context: ReadContext): Promise<Reading[]> {
  const document = parseJson(await readDocumentText(settings, context));
  const records = namedRecords(document, settings);
  const timeOf = (record: unknown): EpochSeconds =>
    instantIn(valueAt(record, settings.time) ?? valueAt(document, settings.time), settings.time);

  return Object.entries(settings.sites).flatMap(([site, patterns]) => {
    const isWanted = nameMatcher(patterns);
    const selected = records.filter(([name]) => isWanted(name));
    return Object.entries(settings.figures).flatMap(([figure, { path, ...method }]) => {
      const samples = selected.flatMap(([, record]): Sample[] => {
        const value = numberIn(valueAt(record, path));
        return value === undefined ? [] : [[timeOf(record), value]];
      });
      return combineSamples(samples, { site, figure, ...method }, context.oldestUsable);
    });
  });
}

function namedRecords(document: unknown, { records: path, key }: JsonSettings): [name: string, record: unknown][] {
  const records = valueAt(document, path);
  if (Array.isArray(records)) return records.map((record) => [textIn(valueAt(record, key)), record]);
  if (typeof records === "object" && records !== null) return Object.entries(records);
  throw new BrokerError("bad-reply", `there is no list or object of records at "${path}"`);
}

/** Follows a JSON Pointer (RFC 6901). */
function valueAt(root: unknown, pointer: string): unknown {
  return pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"))
    .reduce<unknown>(
      (value, step) => (value instanceof Object && Object.hasOwn(value, step) ? Reflect.get(value, step) : undefined),
      root,
    );
}

function textIn(value: unknown): string {
  return value instanceof Object ? "" : String(value ?? "");
}

function numberIn(value: unknown): number | undefined {
  return typeof value === "boolean" ? Number(value) : decimalIn(textIn(value));
}

function instantIn(value: unknown, path: string): EpochSeconds {
  const text = textIn(value);
  const number = decimalIn(text);
  if (number !== undefined) return number < LATEST_EPOCH_SECONDS ? number : number / 1000;
  // Without a zone, the time could be hours out either way.
  if (/:.*(Z|UTC|[-+]\d\d:?\d\d)$/i.test(text.slice(0, 64))) return parseInstant(text);
  throw new BrokerError("bad-reply", `"${path}" holds neither an epoch time nor an ISO 8601 time with its zone`);
}
