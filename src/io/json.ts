import { BrokerError, messageOf } from "../model/errors.ts";

/** `file` is for the message. */
export function parseJson(text: string, file?: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new BrokerError("invalid-input", `not valid JSON: ${messageOf(cause)}`, { cause, location: { file } });
  }
}
