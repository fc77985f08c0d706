import { elementsAt, type XmlElement } from "../io/text/xml.ts";
import { BrokerError, type Warning } from "../model/errors.ts";
import { located } from "./source.ts";

const MAX_WARNINGS = 100;

/** Reads a job in XML and notes which elements it has read, so that no request in it is dropped without a word. */
export class JobDocument {
  readonly warnings: Warning[] = [];
  private readonly opened = new Set<XmlElement>();
  private readonly passedOver = new Set<XmlElement>();

  constructor(private readonly file?: string) {}

  all(parent: XmlElement | undefined, name: string): XmlElement[] {
    const elements = elementsAt(parent, name);
    for (const element of elements) this.opened.add(element);
    return elements;
  }

  /** The first at a path; any second one is left unread, and so refused. */
  first(parent: XmlElement | undefined, ...path: readonly string[]): XmlElement | undefined {
    return path.reduce((level, name) => {
      const element = level?.children.find((child) => child.name === name);
      if (element) this.opened.add(element);
      return element;
    }, parent);
  }

  text(parent: XmlElement | undefined, ...path: readonly string[]): string | undefined {
    return this.first(parent, ...path)?.text.trim() || undefined;
  }

  /** For text in which space counts. */
  rawTexts(parent: XmlElement | undefined, name: string): string[] {
    return this.all(parent, name).map(({ text }) => text);
  }

  value<Value>(parent: XmlElement | undefined, name: string, read: (text: string) => Value): Value | undefined {
    const element = this.first(parent, name);
    return element && this.at(element, () => read(element.text.trim()));
  }

  /** Errors from `read` get the element's name and line. */
  at<Value>({ name, line }: XmlElement, read: () => Value): Value {
    return located(
      () => `<${name}>`,
      () => ({ file: this.file, line }),
      read,
    );
  }

  /** For what only describes the job, and asks for nothing. */
  passOver(parent: XmlElement | undefined, ...names: readonly string[]): void {
    for (const child of parent?.children ?? []) if (names.includes(child.name)) this.passedOver.add(child);
  }

  warn({ line }: XmlElement, code: string, message: string): void {
    if (this.warnings.length < MAX_WARNINGS) this.warnings.push({ code, message, location: { file: this.file, line } });
  }

  refuseUnread(parent: XmlElement): void {
    for (const element of parent.children) {
      if (this.passedOver.has(element)) continue;
      const { name, attributes, line } = element;
      if (this.opened.has(element)) {
        this.refuseUnread(element);
      } else if (/^(true|1)$/.test(attributes.optional ?? "")) {
        this.warn(element, "optional-element", `the optional <${name}> is left out`);
      } else {
        const article = elementsAt(parent, name)[0] === element ? "" : "a second ";
        throw new BrokerError("unsupported", `cannot honour ${article}<${name}> in <${parent.name}>`, {
          location: { file: this.file, line },
          suggestion: "remove it if the job can do without",
        });
      }
    }
  }
}

export function orUndefined<Item>(items: readonly Item[]): readonly Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
