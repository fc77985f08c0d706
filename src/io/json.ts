import { BrokerError, messageOf } from "../model/errors.ts";

/** `file` is for the message. */
export function parseJson(text: string, file?: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    // V8 gives either an offset, or an excerpt that may span lines.
    const [message = "", offset] = messageOf(cause).split(/ (?:in JSON )?at position (\d+)/);
    const location = { file, ...(file && offset && placeOf(text.slice(0, Number(offset)))) };
    const reason = (file ? message : messageOf(cause)).replace(/ is not valid JSON$/, "").replace(/\s+/g, " ");
    throw new BrokerError("invalid-input", `not valid JSON: ${reason}`, { cause, location });
  }
}

function placeOf(before: string): { line: number; column: number } {
  let line = 1;
  for (let at = before.indexOf("\n"); at >= 0; at = before.indexOf("\n", at + 1)) line++;
  return { line, column: before.length - before.lastIndexOf("\n") };
}
