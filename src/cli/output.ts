import { formatProblem, type Warning } from "../model/errors.ts";

/** Sites and job files choose much of what we print, and must not be able to drive the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, "\uFFFD");
}

export function print(...lines: readonly string[]): void {
  writeLines(process.stdout, lines);
}

export function printJson(document: unknown): void {
  process.stdout.write(`${JSON.stringify(document, undefined, 2)}\n`);
}

/** For people, beside a result that programs read from standard output. */
export function printAside(...lines: readonly string[]): void {
  writeLines(process.stderr, lines);
}

export function printWarning(warning: Pick<Warning, "message" | "location">): void {
  printAside(`WARNING: ${formatProblem(warning)}`);
}

export function printError(message: string): void {
  printAside(`ERROR: ${message}`);
}

function writeLines(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  const eraseProgressLine = stream.isTTY ? "\x1b[K" : "";
  stream.write(`${eraseProgressLine}${printable(lines.join("\n"))}\n`);
}

/** A line that ARC prints on standard output, where `--json` leaves no room for it. */
export function printNotice({ json }: { readonly json?: boolean }, ...lines: readonly string[]): void {
  (json ? printAside : print)(...lines);
}
