// Pins what the manual has come to show. It never unpins: that takes an edit by hand, and a step in CHANGELOG.md.
import { writeFileSync } from "node:fs";
import { isDocumented } from "./documented.ts";
import { PINNED_PATH, pinnedInterface, presentInterface } from "./present.ts";

const lines = new Set([...pinnedInterface(), ...(await presentInterface()).filter(isDocumented)]);
writeFileSync(PINNED_PATH, `${[...lines].sort().join("\n")}\n`);
