// Pins what has been added to the public interface. It never unpins: that takes an edit by hand.
import { writeFileSync } from "node:fs";
import { PINNED_PATH, pinnedInterface, presentInterface } from "./present.ts";

const lines = new Set([...pinnedInterface(), ...(await presentInterface())]);
writeFileSync(PINNED_PATH, `${[...lines].sort().join("\n")}\n`);
