/**
 * Where each kind of file that people write has its comments. A pattern also matches strings, so that nothing in them
 * is taken for a comment, and runs on to the end where one is not closed, so that no text is scanned twice.
 */
export const COMMENTS = {
  /** TOML, client.conf and other files of lines. */
  lines: /"""[\s\S]*?(?:"""|$)|"(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?|(?<comment>(?:^|\s)[#;].*)/g,
  /** xRSL and XML. */
  job: /"[^"]*"?|'[^']*'?|\(\*[\s\S]*?(?:(?<comment>\*\))|$)|(?<xml><!--[\s\S]*?(?:-->|$))/g,
  script: /"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|`[^`]*`?|(?<comment>\/\/.*|\/\*[\s\S]*?(?:\*\/|$))/g,
} as const;

/** Keeps the line breaks, and so the numbers of the lines. */
export function withoutComments(text: string, pattern: RegExp): string {
  return text.replace(pattern, (match, ...rest) =>
    Object.values(rest.at(-1)).some(Boolean) ? match.replace(/[^\r\n]+/g, "") : match,
  );
}
