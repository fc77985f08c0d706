// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what a terminal would act on
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]/g;
const MOST_UNDECODED = 0.05;

/** Text has no NUL, and few bytes that are not UTF-8, even if it is in an older encoding. */
export function isBinary(text: string): boolean {
  return text.includes("\0") || text.split("\uFFFD").length - 1 > Math.max(4, MOST_UNDECODED * text.length);
}

/** As a terminal would leave it, without colours: of a progress bar, only its last state. */
export function readable(text: string): string {
  const lines = text.replace(TERMINAL_CODES, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}
