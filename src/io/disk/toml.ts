import { parse, TomlError } from "smol-toml";
import { BrokerError } from "../../model/errors.ts";
import { lookalikeIn } from "../text/characters.ts";
import { COMMENTS } from "../text/comments.ts";
import { readTextFile } from "./files.ts";

export async function readTomlFile(file: string, maxBytes: number): Promise<unknown> {
  const text = await readTextFile(file, maxBytes, COMMENTS.lines);
  try {
    return parse(text.replace(/\r(?!\n)/g, "\n"));
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw cause;
    const [reason = ""] = cause.message.replace(/^Invalid TOML document: /, "").split("\n", 1);
    const location = { file, line: cause.line, column: cause.column };
    throw new BrokerError("invalid-input", `not valid TOML: ${reason}`, {
      cause,
      location,
      suggestion: lookalikeIn(text, cause.line),
    });
  }
}
