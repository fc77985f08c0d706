import { SaxesParser } from "saxes";
import { BrokerError } from "../../model/errors.ts";

const MAX_DEPTH = 100;

export interface XmlElement {
  /** Without its namespace prefix. */
  readonly name: string;
  readonly attributes: Readonly<Record<string, string>>;
  readonly children: readonly XmlElement[];
  /** The element's own text, untrimmed. */
  readonly text: string;
  readonly line: number;
}

interface OpenElement extends XmlElement {
  readonly children: XmlElement[];
  text: string;
}

/** Reads a whole document. It expands no custom entity and fetches nothing. `file` is for messages. */
export function parseXml(text: string, file?: string): XmlElement {
  const parser = new SaxesParser();
  const open: OpenElement[] = [];
  let root: XmlElement | undefined;
  const appendText = (part: string): void => {
    const element = open.at(-1);
    if (element) element.text += part;
  };
  const location = () => ({ file, line: parser.line, column: parser.column });

  parser.on("opentag", ({ name, attributes }) => {
    if (open.length >= MAX_DEPTH) {
      throw new BrokerError("limit-exceeded", `XML is nested more than ${MAX_DEPTH} deep`, { location: location() });
    }
    const element = { name: name.slice(name.indexOf(":") + 1), attributes, children: [], text: "", line: parser.line };
    open.at(-1)?.children.push(element);
    open.push(element);
  });
  parser.on("closetag", () => {
    root = open.pop();
  });
  parser.on("text", appendText);
  parser.on("cdata", appendText);
  parser.on("error", (cause) => {
    const reason = cause.message.replace(/^\d+:\d+: /, "").replace(/\.$/, "");
    // The parser has just closed the element whose end tag was due.
    const element = reason === "unexpected close tag" ? ` for <${root?.name}>` : "";
    throw new BrokerError("invalid-input", `not well-formed XML: ${reason}${element}`, { cause, location: location() });
  });
  parser.write(text).close();
  // The parser has already refused a document without a root.
  return root as XmlElement;
}

/** The elements at a path of names below `element`. */
export function elementsAt(element: XmlElement | undefined, ...path: readonly string[]): XmlElement[] {
  let level = element ? [element] : [];
  for (const name of path) {
    const below: XmlElement[] = [];
    for (const { children } of level) for (const child of children) if (child.name === name) below.push(child);
    level = below;
  }
  return level;
}

/** The trimmed text of the first element at a path; `undefined` if that is missing or empty. */
export function textAt(element: XmlElement | undefined, ...path: readonly string[]): string | undefined {
  const first =
    path.length === 1 ? element?.children.find(({ name }) => name === path[0]) : elementsAt(element, ...path)[0];
  return first?.text.trim() || undefined;
}

/** Safe in the text and quoted attributes of XML, HTML and SVG. A parser would turn a bare CR into LF. */
export function escapeXml(text: string): string {
  return text.replace(/[&<>"'\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}
