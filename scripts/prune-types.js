// Removes the declarations that the library's interface does not lead to, which is most of what tsc writes.
import { readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

const needed = new Set(["dist/types/index.d.ts"]);
for (const path of needed) {
  for (const [, stem] of readFileSync(path, "utf8").matchAll(/(?:from |import\()"(\.[^"]+)\.ts"/g)) {
    needed.add(join(dirname(path), `${stem}.d.ts`));
  }
}

function prune(folder) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) prune(path);
    else if (!needed.has(path)) rmSync(path);
  }
  if (readdirSync(folder).length === 0) rmdirSync(folder);
}

prune("dist/types");
