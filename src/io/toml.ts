import { parse, TomlError } from "smol-toml";
import { BrokerError } from "../model/errors.ts";

/** `file` is for the message. */
export function parseToml(text: string, file?: string): unknown {
  try {
    return parse(text);
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw cause;
    const [reason = ""] = cause.message.replace(/^Invalid TOML document: /, "").split("\n", 1);
    const location = { file, line: cause.line, column: cause.column };
    throw new BrokerError("invalid-input", `not valid TOML: ${reason}`, { cause, location });
  }
}
