import type { SourceLocation, Warn } from "../model/errors.ts";

export interface IniEntry {
  /** Lower case. */
  readonly key: string;
  /** The key as written. */
  readonly name: string;
  readonly value: string;
  readonly location: SourceLocation;
}

export interface IniSection {
  readonly name: string;
  readonly entries: IniEntry[];
  readonly location: SourceLocation;
}

/** ARC's dialect: `#` starts a comment only at the start of a line, and nothing is expanded. */
export function parseIni(text: string, file: string, warn: Warn): IniSection[] {
  let section: IniSection = { name: "common", entries: [], location: { file } };
  const sections = [section];
  for (const [index, untrimmed] of text.split(/\r\n?|\n/).entries()) {
    const line = untrimmed.trim();
    if (line === "" || line.startsWith("#") || line.startsWith(";")) continue;
    const location = { file, line: index + 1 };
    const equals = line.indexOf("=");
    if (line.startsWith("[") && line.includes("]")) {
      section = { name: line.slice(1, line.indexOf("]")).trim(), entries: [], location };
      sections.push(section);
    } else if (equals > 0) {
      const name = line.slice(0, equals).trim();
      section.entries.push({ key: name.toLowerCase(), name, value: unquoted(line.slice(equals + 1).trim()), location });
    } else {
      warn({ code: "client-conf", message: 'ignoring a line that is neither "[section]" nor "key = value"', location });
    }
  }
  return sections;
}

/** ARC keeps the quotes, and then finds no such host or file. */
function unquoted(value: string): string {
  return /^"([^"]*)"$/.exec(value)?.[1] ?? value;
}
