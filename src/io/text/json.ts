import { BrokerError, messageOf } from "../../model/errors.ts";
import { lookalikeIn, placeOf } from "./characters.ts";

/** `file` is for the message. */
export function parseJson(text: string, file?: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    // V8 gives either an offset, or an excerpt that may span lines.
    const [message = "", offset] = messageOf(cause).split(/ (?:in JSON )?at position (\d+)/);
    const at = offset === undefined ? file && offsetOfStrayToken(text, message) : Number(offset);
    const place = file && typeof at === "number" ? placeOf(text, at) : undefined;
    const isComment = typeof at === "number" && /^(\/[/*]|#)/.test(text.slice(at, at + 2));
    const reason = (file ? message : messageOf(cause)).replace(/ is not valid JSON$/, "").replace(/\s+/g, " ");
    const problem = `not valid JSON: ${isComment ? "JSON has no comments" : reason}`;
    const suggestion = place && lookalikeIn(text, place.line);
    throw new BrokerError("invalid-input", problem, { cause, location: { file, ...place }, suggestion });
  }
}

const STRAY_TOKEN = /^Unexpected token/;

/** The shortest beginning of the text that has the same fault ends with the token. */
function offsetOfStrayToken(text: string, message: string): number | undefined {
  if (!STRAY_TOKEN.test(message)) return undefined;
  let [low, high] = [0, text.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    try {
      JSON.parse(text.slice(0, middle + 1));
      low = middle + 1;
    } catch (error) {
      if (STRAY_TOKEN.test(messageOf(error))) high = middle;
      else low = middle + 1;
    }
  }
  return low;
}
