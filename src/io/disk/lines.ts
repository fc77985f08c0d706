import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { BrokerError } from "../../model/errors.ts";
import { readFailure } from "./files.ts";

const MAX_LINE_LENGTH = 1_000_000;

/** Streams the lines of a text file of any size, through gzip if its name ends in `.gz`. */
export async function* readLines(path: string): AsyncGenerator<string> {
  const file = createReadStream(path);
  // The pipeline passes every error on to its last stream, where the loop below meets it.
  const stream: Readable = /\.gz$/i.test(path) ? pipeline(file, createGunzip(), () => {}) : file;
  let unfinished = "";
  try {
    for await (const chunk of stream.setEncoding("utf8")) {
      // A CR that ends a chunk may be half of a CRLF, so it waits for the next.
      const lines = `${unfinished}${chunk}`.split(/\r?\n|\r(?!$)/);
      unfinished = lines.pop() ?? "";
      yield* lines;
      if (unfinished.length > MAX_LINE_LENGTH) {
        throw new BrokerError("limit-exceeded", `${path} has a line of more than ${MAX_LINE_LENGTH} characters`);
      }
    }
  } catch (cause) {
    throw readFailure(path, cause);
  }
  if (unfinished) yield unfinished.replace(/\r$/, "");
}
