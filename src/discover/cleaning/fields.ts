import { isDefined } from "../../model/collections.ts";
import type { EpochSeconds } from "../../model/time.ts";

/** The raw values of one published object, by lower-case attribute name. */
export type Attributes = ReadonlyMap<string, readonly string[]>;

/** Reads published values, giving `undefined` for any that is missing or makes no sense. */
export interface Fields {
  text(name: string): string | undefined;
  texts(name: string): string[];
  /** Zero or more, multiplied by `scale`. */
  amount(name: string, scale?: number): number | undefined;
  /** More than zero: batch systems write 0 for "no limit" and "not known". */
  positive(name: string, scale?: number): number | undefined;
  flag(name: string): boolean | undefined;
  instant(name: string): EpochSeconds | undefined;
}

const MAX_TEXT_LENGTH = 500;
/** What providers publish when they do not know, and the largest integers, which stand for "no limit". */
const NUMBER_PLACEHOLDER = /^(444444|9{6,}|2147483647|4294967295|\d{16,})$/;
const NUMBER = /^[+-]?\d+(\.\d*)?(e[+-]?\d\d?)?$/i;
const INSTANT = /^(\d{4})-?(\d\d)-?(\d\d)[T ]?(\d\d):?(\d\d):?(\d\d)(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?$/;
const FLAGS = new Map([
  ["true", true],
  ["false", false],
]);

/** Whatever is dropped or changed adds a line to `notes`, with the raw value. */
export function fieldsOf(attributes: Attributes | undefined, notes: Set<string>, prefix = ""): Fields {
  const rawValues = (name: string) => attributes?.get(`${prefix}${name}`.toLowerCase()) ?? [];
  const drop = (name: string, raw: string, why: string): undefined =>
    void notes.add(`ignored ${prefix}${name} ${JSON.stringify(printable(raw))}: ${why}`);

  function cleanText(name: string, raw: string): string | undefined {
    if (raw === "UNDEFINEDVALUE") return drop(name, raw, "a placeholder");
    if (raw === "") return undefined;
    const text = printable(raw);
    if (text !== raw) notes.add(`${prefix}${name} "${text}" was too long or held control characters`);
    return text;
  }

  function amount(name: string, scale = 1): number | undefined {
    const [raw] = rawValues(name);
    if (!raw) return undefined;
    if (NUMBER_PLACEHOLDER.test(raw)) return drop(name, raw, "a placeholder");
    if (!NUMBER.test(raw) || Number(raw) > Number.MAX_SAFE_INTEGER) return drop(name, raw, "not a number");
    return Number(raw) < 0 ? drop(name, raw, "negative") : Math.abs(Number(raw) * scale);
  }

  return {
    text: (name) => cleanText(name, rawValues(name)[0] ?? ""),
    texts: (name) =>
      rawValues(name)
        .map((raw) => cleanText(name, raw))
        .filter(isDefined),
    amount,
    positive(name, scale) {
      const value = amount(name, scale);
      return value === 0 ? drop(name, "0", "it stands for unlimited or unknown") : value;
    },
    flag: (name) => FLAGS.get(rawValues(name)[0]?.toLowerCase() ?? ""),
    instant(name) {
      const [raw] = rawValues(name);
      return raw ? (parsePublishedInstant(raw) ?? drop(name, raw, "not a time")) : undefined;
    },
  };
}

export function attributesOf(pairs: Iterable<readonly [name: string, value: string]>): Attributes {
  const attributes = new Map<string, string[]>();
  for (const [name, value] of pairs) {
    const key = name.toLowerCase();
    if (!attributes.get(key)?.push(value.trim())) attributes.set(key, [value.trim()]);
  }
  return attributes;
}

/** A site's text ends up in terminals and logs, where control characters could forge or hide lines. */
export function printable(text: string): string {
  return text.slice(0, MAX_TEXT_LENGTH).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "\uFFFD");
}

/** GLUE2's `2026-01-31T12:00:00Z` and LDAP's `20260131120000Z`; both standards have UTC as the default. */
function parsePublishedInstant(text: string): EpochSeconds | undefined {
  const [, year, month, day, hour, minute, second, zone = "Z"] = INSTANT.exec(text) ?? [];
  const milliseconds = year ? Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}${zone}`) : Number.NaN;
  return Number.isNaN(milliseconds) ? undefined : milliseconds / 1000;
}
