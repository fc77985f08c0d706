import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const manifestPath = createRequire(import.meta.url).resolve("arcbroker/package.json");

/** A file that ships with arcbroker, found alike from the source tree and from the bundle. */
export function packagePath(...parts: readonly string[]): string {
  return join(dirname(manifestPath), ...parts);
}

export function packageVersion(): string {
  return JSON.parse(readFileSync(manifestPath, "utf8")).version;
}
