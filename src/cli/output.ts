import { type Failure, formatProblem, hasCode, type Warning } from "../model/errors.ts";

/** Sites and job files choose much of what we print, and must not be able to drive the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, "\uFFFD");
}

export function print(...lines: readonly string[]): void {
  writeLines(process.stdout, lines);
}

let hasPrintedJson = false;

/** Under `--json` a command prints one document, even if it fails before it has a result. */
export function printJsonError(error: Failure): void {
  if (!hasPrintedJson) printJson({ error });
}

export function printJson(document: unknown): void {
  hasPrintedJson = true;
  write(process.stdout, `${JSON.stringify(document, undefined, 2)}\n`);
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
  write(stream, `${eraseProgressLine}${printable(lines.join("\n"))}\n`);
}

/** What a command has done, such as sending jobs, must reach the user even if standard output is on a full disk. */
function write(stream: NodeJS.WriteStream, text: string): void {
  stream.write(text, (error) => {
    if (error && stream === process.stdout && !hasCode(error, "EPIPE")) process.stderr.write(text);
  });
}

/** Has a failure to write end the command with an error, once it has done its work. A reader that leaves is none. */
export function watchOutput(): void {
  let failure: Error | undefined;
  process.stdout.on("error", (error) => {
    if (!hasCode(error, "EPIPE")) failure ??= error;
  });
  process.stderr.on("error", () => {});
  process.once("exit", () => {
    if (!failure) return;
    printError(`the command did its work, but standard output could not be written: ${failure.message}`);
    process.exitCode ||= 1;
  });
}

/** A line that ARC prints on standard output, where `--json` leaves no room for it. */
export function printNotice({ json }: { readonly json?: boolean }, ...lines: readonly string[]): void {
  (json ? printAside : print)(...lines);
}
