import { Header } from "tar/header";
import { Pax } from "tar/pax";
import type { ResultFile } from "../../tracker/results/archive.ts";

const BLOCK_BYTES = 512;

/** A tar archive of the files. Those that are not to be had are named at its end, in MISSING.txt. */
export async function* tarOf(files: AsyncIterable<ResultFile>): AsyncGenerator<Buffer> {
  const missing: string[] = [];
  for await (const file of files) {
    if ("problem" in file) missing.push(`${file.path}: ${file.problem}\n`);
    else yield* entryOf(file.path, file.sizeBytes, file.content);
  }
  const report = Buffer.from(missing.join(""));
  if (report.length > 0) yield* entryOf("MISSING.txt", report.length, [report]);
  yield Buffer.alloc(2 * BLOCK_BYTES);
}

async function* entryOf(path: string, size: number, content: Iterable<Buffer> | AsyncIterable<Buffer>) {
  const block = Buffer.alloc(BLOCK_BYTES);
  const needsPax = new Header({ path, size, type: "File", mode: 0o644, mtime: new Date() }).encode(block);
  if (needsPax) yield new Pax({ path, size }).encode();
  yield block;
  yield* content;
  yield Buffer.alloc((BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES);
}
