import { BrokerError } from "../../model/errors.ts";
import { attributesOf, printable } from "../cleaning/fields.ts";
import type { LdapEntry } from "./entry.ts";

const ATTRIBUTE = /^([a-z\d][\w.-]*)(?:;[^:]*)?:([:<]?)(.*)$/is;

/** Reads RFC 2849 as `ldapsearch` writes it, with its comments and its summary. It follows no `:<` reference. */
export function parseLdif(text: string, file?: string): LdapEntry[] {
  const records: { dn: string; pairs: [string, string][] }[] = [];
  for (const { content, line } of unfoldedLines(text)) {
    if (content.startsWith("#")) continue;
    const [, name, encoding, written = ""] = ATTRIBUTE.exec(content) ?? [];
    if (name === undefined) {
      const expected = records.length > 0 ? `LDIF's "attribute: value"` : "the start of XML, JSON or LDIF";
      const message = `expected ${expected}, not "${printable(content.slice(0, 40))}"`;
      throw new BrokerError("invalid-input", message, { location: { file, line } });
    }
    const value = encoding === ":" ? Buffer.from(written, "base64").toString() : written.trim();
    if (name.toLowerCase() === "dn") records.push({ dn: value, pairs: [] });
    else if (encoding !== "<") records.at(-1)?.pairs.push([name, value]);
  }
  return records.map(({ dn, pairs }) => ({ dn, attributes: attributesOf(pairs) }));
}

/** A line that starts with a space continues the one before it. */
function* unfoldedLines(text: string): Generator<{ content: string; line: number }> {
  let open: { content: string; line: number } | undefined;
  for (const [index, content] of text.split(/\r\n?|\n/).entries()) {
    if (open && content.startsWith(" ")) {
      open.content += content.slice(1);
      continue;
    }
    if (open) yield open;
    open = content.trim() === "" ? undefined : { content, line: index + 1 };
  }
  if (open) yield open;
}
