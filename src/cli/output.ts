import { formatProblem, type Warning } from "../model/errors.ts";

/** Sites and job files choose much of what we print, and must not be able to drive the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, "\uFFFD");
}

export function print(...lines: readonly string[]): void {
  process.stdout.write(`${printable(lines.join("\n"))}\n`);
}

export function printJson(document: unknown): void {
  process.stdout.write(`${JSON.stringify(document, undefined, 2)}\n`);
}

/** For people, beside a result that programs read from standard output. */
export function printAside(...lines: readonly string[]): void {
  process.stderr.write(`${printable(lines.join("\n"))}\n`);
}

export function printWarning(warning: Pick<Warning, "message" | "location">): void {
  printAside(`WARNING: ${formatProblem(warning)}`);
}

export function printError(message: string): void {
  printAside(`ERROR: ${message}`);
}
