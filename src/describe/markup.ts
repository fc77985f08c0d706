import { escapeXml } from "../io/text/xml.ts";
import { requireWritable } from "./values.ts";

/** Written XML, or nothing. */
export type Markup = string | undefined | false | readonly Markup[];

type Attributes = Readonly<Record<string, string>>;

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
