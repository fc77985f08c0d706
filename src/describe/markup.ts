import { escapeXml } from "../io/xml.ts";
import { BrokerError } from "../model/errors.ts";

/** Written XML, or nothing. */
export type Markup = string | undefined | false | readonly Markup[];

type Attributes = Readonly<Record<string, string>>;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what XML 1.0 has no way to write.
const UNWRITABLE = /[\0-\x08\x0B\x0C\x0E-\x1F\uFFFE\uFFFF\p{Surrogate}]/u;

/** Jobs travel as XML, so text that XML cannot hold is refused. */
export function requireWritable(text: string): void {
  const character = UNWRITABLE.exec(text)?.[0];
  if (character === undefined) return;
  const code = character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  throw new BrokerError("invalid-input", `${JSON.stringify(text.slice(0, 60))} holds the control character U+${code}`);
}

function escaped(text: string): string {
  requireWritable(text);
  // A parser would turn these into blanks inside an attribute, and may drop an element's text if all of it is space.
  return escapeXml(text).replace(/[\t\n]|^ /g, (space) => `&#${space.charCodeAt(0)};`);
}

function joined(markup: Markup): string {
  return typeof markup === "object" ? markup.map(joined).join("") : markup || "";
}

function tagged(name: string, content: string, attributes: Attributes = {}): string {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(value)}"`);
  return `<${name}${written.join("")}>${content}</${name}>`;
}

/** An element of text, or nothing where there is no value. */
export function leaf(name: string, value: string | number | boolean | undefined, attributes?: Attributes): string {
  return value === undefined ? "" : tagged(name, escaped(String(value)), attributes);
}

/** An element of elements, or nothing where it would be empty and has no attributes. */
export function branch(name: string, children: Markup, attributes?: Attributes): string {
  const content = joined(children);
  return content || attributes ? tagged(name, content, attributes) : "";
}
