import { printable } from "./output.ts";

const REDRAW_MS = 200;
const ERASE_LINE = "\r\x1b[K";

/** Keeps one line on a terminal up to date while `work` runs. Quick work, and redirected output, show nothing. */
export async function withProgress<Result>(describe: () => string, work: Promise<Result>): Promise<Result> {
  const terminal = process.stderr;
  if (!terminal.isTTY) return work;
  // The cursor goes back to the margin, and other output erases the line first, so the two never mix.
  const draw = (): void =>
    void terminal.write(`${ERASE_LINE}${printable(describe()).slice(0, terminal.columns - 1)}\r`);
  const timer = setInterval(draw, REDRAW_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    terminal.write(ERASE_LINE);
  }
}
