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

const MAY_HOLD_ANY_TEXT = /(path|directory|joblist|arguments)$/i;

/** ARC's dialect: keys before any section belong to `[common]`, and nothing is expanded. */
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
      section.entries.push({
        key: name.toLowerCase(),
        name,
        value: plainValue(name, line.slice(equals + 1)),
        location,
      });
    } else {
      warn({ code: "client-conf", message: 'ignoring a line that is neither "[section]" nor "key = value"', location });
    }
  }
  return sections;
}

/** ARC takes quotes and a trailing comment for part of the value, and then finds no such host or file. */
function plainValue(key: string, written: string): string {
  const value = MAY_HOLD_ANY_TEXT.test(key) ? written : written.replace(/\s[#;].*/s, "");
  return value.trim().replace(/^"([^"]*)"$/, "$1");
}
